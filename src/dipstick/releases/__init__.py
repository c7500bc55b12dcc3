"""The steward's act: spend a budget, and write a package."""
