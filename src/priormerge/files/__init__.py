"""Files and prior strings in; data and priors out."""
