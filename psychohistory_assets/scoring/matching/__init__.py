"""Decide whether a predicted event is the one that happened."""
