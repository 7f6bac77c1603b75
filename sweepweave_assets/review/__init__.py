"""Human review of a corpus: listing worlds, accepting, rejecting and editing them, and comparing batches."""
