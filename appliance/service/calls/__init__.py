"""Calls, without I/O and without a clock: a worker's news goes in, and events and commands come out."""
