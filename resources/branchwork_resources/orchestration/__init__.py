"""What the pipelines share of Dagster: the instance, its runs, and the sensors for running unattended."""
