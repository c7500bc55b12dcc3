"""From noisy answers to synthetic rows. Nothing here can reach a real row."""
