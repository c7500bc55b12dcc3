"""The claims table: each conclusion of the two papers, tested against a run's result files."""
