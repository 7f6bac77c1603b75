"""PsychoHistory: train and evaluate models that forecast probability trees."""
