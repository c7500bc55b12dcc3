"""Today's synthesizers and ours on six public tables, ranked by whether their intervals cover."""
