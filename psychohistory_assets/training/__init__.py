"""What forecasting gives to the shared SFT and GRPO routines: examples, tasks and a reward."""
