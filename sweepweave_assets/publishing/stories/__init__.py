"""Converts one world to a story for Twine or ink, with its state, gates and spools."""
