"""Indexes and searches transitions, which are the effects that a world's reactions have when it is played.

A search by dynamics finds similar changes to a value. A search by meaning finds similar prose.
"""
