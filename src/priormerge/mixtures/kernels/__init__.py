"""The law of an observation within its cluster, and the base of its parameters."""
