"""Turns measured speeds into causes, and chooses the round that would tell most. It does no I/O."""
