"""Lore: a co-writing app that retrieves a story's own lore."""
