# What each preset changes from the defaults. A batch file's own `training` keys override these.
laptop:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  scorer: quick  # On a CPU, a model that can judge would take hours to read the rollouts.
  judge: none
  max_worlds: 64
  held_out: 0.2
  held_out_steps: 4
  evaluation_worlds: 2
  evaluation_encounters: 5
  sft: {learning_rate: 1.0e-3, epochs: 1, max_steps: 16, batch_size: 4, accumulation: 1}
  grpo: {learning_rate: 2.0e-4, iterations: 3, prompts: 2, group_size: 4, accumulation: 2}

24gb:
  model: Qwen/Qwen3-4B
  judge: Qwen/Qwen3-8B
  sft: {batch_size: 2, accumulation: 8, save_every: 20}
  grpo: {accumulation: 16}

h100:
  model: Qwen/Qwen3-8B
  judge: Qwen/Qwen3-14B
  sft: {rank: 32, batch_size: 8, save_every: 20}
  grpo: {rank: 16}

4xh100:
  model: Qwen/Qwen3-8B
  judge: Qwen/Qwen3-14B
  processes: 4
  sft: {rank: 32, batch_size: 8, accumulation: 1, save_every: 20}
  grpo: {rank: 16, prompts: 64}
