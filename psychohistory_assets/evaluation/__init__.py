"""Comparing the baseline, SFT, GRPO and the trivial forecasters on the same test cases."""
