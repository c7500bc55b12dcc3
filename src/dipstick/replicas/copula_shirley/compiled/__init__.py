"""The arithmetic of pair copulas, compiled by numba. `fast.Pair` defines the terms."""
