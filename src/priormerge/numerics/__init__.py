"""Panels, roots, special functions and expectations, on plain arrays."""
