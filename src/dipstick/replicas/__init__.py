"""Other people's synthesizers, as they ran or made fast. They serve the study alone."""
