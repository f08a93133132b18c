"""Priors and their posteriors."""
