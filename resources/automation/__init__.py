"""What the pipelines share for running unattended."""
