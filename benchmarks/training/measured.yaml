# The run by which training is measured, as docs/training.md describes. Its teacher is the default writer.
size: 2
characters: 3
properties: 4
encounters: 5
spools: 2
training:
  preset: laptop
  batches: [measured, demo, well]
  held_out: 0.1
  evaluation_worlds: 24
  sft: {epochs: 2, max_steps: 90}
  grpo: {iterations: 5, prompts: 4, accumulation: 4}
