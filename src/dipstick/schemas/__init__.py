"""The public description of a table, and how cells are read by it."""
