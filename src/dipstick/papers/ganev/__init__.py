"""Ganev's (2021) study: what private GANs do to the small classes of an image data set."""
