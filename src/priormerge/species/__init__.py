"""Species data: what is unseen, how diverse the population is, and which priors fit."""
