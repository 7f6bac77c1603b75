"""Batch definitions, their IDs, and the inbox that takes them."""
