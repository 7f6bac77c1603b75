# The run by which training is measured, as docs/training.md describes. teacher.py serves its teacher's replies.
premises: premises.csv
characters: 3
properties: 4
encounters: 5
spools: 2
training:
  preset: laptop
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  max_worlds: 96
  held_out: 0.15
  held_out_steps: 4
  evaluation_worlds: 12
  evaluate_teacher: true
  judge: none  # Its worlds are labelled blind instead.
  sft: {rank: 32, epochs: 2, max_steps: 240, save_every: 10, batch_size: 1, accumulation: 3, learning_rate: 1.0e-3}
  grpo: {iterations: 3, prompts: 3, group_size: 4, accumulation: 3, learning_rate: 2.0e-4, temperature: 0.7}
