"""The Dagster assets, a module for each group."""
