"""The questions that are put to the real rows."""
