"""The priors. Each named family gives a discount and a law of V to the one posterior."""
