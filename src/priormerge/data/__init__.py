"""Observations, surveys and base measures."""
