# The run by which training is measured, as docs/training.md describes. Its teacher is the default writer.
size: 12
characters: 3
properties: 4
encounters: 5
spools: 2
training:
  preset: laptop
  held_out: 0.1
  held_out_steps: 12
  evaluation_worlds: 24
  evaluate_teacher: true
  teacher_worlds: 4
  judge: none  # Its worlds are labelled blind instead.
  sft: {epochs: 2, max_steps: 200, batch_size: 4, accumulation: 1}
  grpo: {iterations: 12, prompts: 4, group_size: 6, accumulation: 4, learning_rate: 5.0e-4, kl: 0.02}
