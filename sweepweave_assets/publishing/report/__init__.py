"""The self-contained page that shows a batch (`batch.write_report`) or one world (`page.world_page`).

`page` and the modules that it imports read no tables, so the page of one file does not wait for Polars to load.
"""
