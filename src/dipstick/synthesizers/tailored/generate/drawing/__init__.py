"""The models of the table, from which synthetic rows are drawn."""
