"""Search a story's lines, lore and summaries."""
