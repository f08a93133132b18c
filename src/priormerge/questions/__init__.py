"""What the three subjects share: conclusions, samples, tables and workers."""
