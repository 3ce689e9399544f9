"""Judges nccl-tests logs that any launcher made, with no cluster."""
