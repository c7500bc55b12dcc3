"""What the workflow runs: its configuration, its jobs and their steps."""
