"""Explicit couplings of two posteriors, from which `coupled_distance` draws."""
