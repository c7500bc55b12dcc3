"""Quantities that are functions of an analysis's estimates, by the delta method."""
