"""Bounds on W_BL itself, each in a function of its own."""
