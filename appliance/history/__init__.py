"""The history of calls: built from the outbox's events, and kept for as long as they are."""
