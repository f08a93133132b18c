"""Mixture models: kernels, the sampler, what its draws say, pooling and reweighting."""
