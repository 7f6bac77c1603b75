"""Answer questions from notes, precedents, a crowd and a model, and keep the track record of those answers."""
