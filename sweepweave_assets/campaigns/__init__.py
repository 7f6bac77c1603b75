"""Campaigns, which write batches until enough worlds are accepted, and estimates of what they will take."""
