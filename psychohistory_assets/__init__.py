"""PsychoHistory: forecast questions from evidence, and train models that forecast answers and trees of events."""
