"""An analysis: its formula, its fit and its scores."""
