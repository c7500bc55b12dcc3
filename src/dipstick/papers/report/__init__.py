"""The report of both papers: one catalogue of figures and tables, and the article."""
