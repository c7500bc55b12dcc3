"""Today's synthesizers and ours on eight public tables, ranked by whether their intervals cover."""
