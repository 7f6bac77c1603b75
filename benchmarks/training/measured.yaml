# The run by which training is measured, as docs/training.md describes. Its teacher is the default writer.
size: 4
characters: 3
properties: 4
encounters: 5
spools: 2
training:
  preset: laptop
  batches: [measured, demo, ferry, well]
  held_out: 0.1
  held_out_steps: 6
  evaluation_worlds: 24
  sft: {learning_rate: 1.0e-3, epochs: 1, max_steps: 120, accumulation: 2}
  grpo: {learning_rate: 2.0e-4, iterations: 8, prompts: 4, group_size: 4, accumulation: 4}
