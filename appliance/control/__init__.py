"""The control operations: every change to a running box, and every question about it. See operation.py."""
