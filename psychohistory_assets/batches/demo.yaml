# Forty model-written cases of well-known events from 2018 to 2022, sized for a laptop's CPU.
cases: demo_cases.jsonl
model: HuggingFaceTB/SmolLM2-135M-Instruct
# The small entailment model matches events here. It finds fewer matches than the default judge, a download of 16 GB.
judge: entailment
held_out: 4
sft:
  max_steps: 18
grpo:
  iterations: 3
