"""The one door for real rows, with its budget, its unit and its noise."""
