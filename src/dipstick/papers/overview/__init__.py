"""What spans both papers: the verdicts, the article with its advice, and the provenance pages."""
