"""Data, jumps, base measures, intensities and draws."""
