"""The analyst's act: open the copies, wherever they are, and pool one analysis of them."""
