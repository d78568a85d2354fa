"""Calls that pass on a network: from a mirrored port, or from a file of its packets."""
