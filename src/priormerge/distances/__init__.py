"""W_AD, the bounds on W_BL and the simulated estimates."""
