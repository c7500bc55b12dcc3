"""The committed results, from which reviewers redraw both studies. See docs/record.md."""
