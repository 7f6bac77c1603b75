"""Pretrained models: language, embeddings and entailment."""
