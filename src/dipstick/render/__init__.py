"""Numbers, tables, plots and pages. Nothing here knows a paper or decides a verdict."""
