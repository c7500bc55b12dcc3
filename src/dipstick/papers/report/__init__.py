"""What the figures and tables of both papers share: their catalogue, words and verdicts."""
