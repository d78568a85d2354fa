"""The outbox, and the files that it keeps."""
