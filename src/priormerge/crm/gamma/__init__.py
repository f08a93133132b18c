"""Closed forms for gamma laws and for the mean-one generalized gamma jumps G(σ, c)."""
