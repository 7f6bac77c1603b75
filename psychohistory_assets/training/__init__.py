"""Train a forecaster with the shared SFT and GRPO routines, by giving them examples, tasks and a reward."""
