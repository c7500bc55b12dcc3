"""The report on the reproduction of Nombo and Charest (2024)."""
