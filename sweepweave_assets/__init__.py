"""Sweepweave: write, play, score, filter, index and train on interactive storyworlds."""
