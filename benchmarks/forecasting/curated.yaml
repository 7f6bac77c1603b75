# The chains behind the table in docs/psychohistory.md, sized for one CPU core. Give the file with --cases.
model: HuggingFaceTB/SmolLM2-135M-Instruct
branches: 2
held_out: 2
sft: {max_steps: 18}
grpo: {iterations: 3}
