"""How the papers' GANs count what they spend."""
