"""Functions of one row at a time, which read real and synthetic rows alike."""
