"""The laws of the latent variables U and V."""
