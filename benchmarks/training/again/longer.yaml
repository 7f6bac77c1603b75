# The second try at SFT. It has the first one's ID, so that it is judged on the same configs.
characters: 3
properties: [2, 3]
encounters: 7
spools: [2, 3]
training:
  preset: laptop
  batches: [by-grpo]
  held_out_steps: 8
  evaluation_worlds: 24
  sft: {max_steps: 36}
  grpo: {learning_rate: 1.0e-3, iterations: 24, prompts: 4, group_size: 8, accumulation: 4}
