"""Posteriors: given their latent variable, mixed over it, and carried into the future."""
