"""Training on the corpus: what the shared SFT and GRPO routines are given, and where their checkpoints are kept."""
