"""Combining rules, joint tests and the pooled result."""
