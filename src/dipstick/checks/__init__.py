"""The steward's rehearsal, its decision and its page."""
