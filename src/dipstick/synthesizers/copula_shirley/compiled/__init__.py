"""The arithmetic of pair copulas, compiled by numba.

A pair copula is the joint law of two uniforms u and v. Its h-function is P(V ≤ v | U = u).
"""
