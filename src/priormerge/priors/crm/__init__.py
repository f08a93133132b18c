"""The posterior of a normalized CRM with any jumps."""
