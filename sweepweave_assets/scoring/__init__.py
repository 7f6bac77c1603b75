"""The rubric: what a storyworld is worth, found by playing it and reading its prose."""
