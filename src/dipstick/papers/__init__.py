"""All that belongs to one of the two papers."""
