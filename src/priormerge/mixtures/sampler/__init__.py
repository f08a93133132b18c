"""Markov chains over partitions, their draws and their diagnostics."""
