"""From an analysis and a table to a design matrix."""
