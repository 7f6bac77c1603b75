# The questions behind the table in docs/psychohistory.md, sized for one CPU core. Give the file with --cases.
model: HuggingFaceTB/SmolLM2-135M-Instruct
split: {test: 0.15}
held_out: 2
sft: {max_steps: 6}
grpo: {iterations: 2}
