"""The coverage experiment: draw, synthesize, fit, pool and score."""
