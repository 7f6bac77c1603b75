# Forty model-written cases of well-known events from 2018 to 2022, sized for a laptop's CPU.
cases: demo_cases.jsonl
model: HuggingFaceTB/SmolLM2-135M-Instruct
sft:
  epochs: 1
grpo:
  iterations: 6
