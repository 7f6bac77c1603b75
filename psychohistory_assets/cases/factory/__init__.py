"""Make cases from timelines or from a model's memory, with false alternatives to each outcome."""
