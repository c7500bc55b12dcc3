"""The language of a schema's rules."""
