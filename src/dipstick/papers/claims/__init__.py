"""Verdicts on the papers' cells and conclusions, in words and forms that serve both."""
