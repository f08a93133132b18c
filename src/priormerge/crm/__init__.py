"""Completely random measures: their jumps, intensities and draws."""
