"""Read cases, questions and dated notes from users' files, and split cases by time for training."""
