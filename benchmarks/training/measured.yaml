# The run by which training is measured, as docs/training.md describes. Its teacher is the default writer.
size: 16
characters: 3
properties: 4
encounters: 5
spools: 2
training:
  preset: laptop
  held_out: 0.1
  held_out_steps: 8
  evaluation_worlds: 24
  evaluate_teacher: true
  sft: {epochs: 2, max_steps: 200}
  grpo: {iterations: 16, prompts: 4, accumulation: 4}
