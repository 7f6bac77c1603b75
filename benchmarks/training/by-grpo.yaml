# Worlds by the longer run's GRPO checkpoint, for again/longer.yaml to learn from.
size: 16
characters: 3
properties: [2, 3]
encounters: 7
spools: [2, 3]
checkpoint: longer/grpo
threshold: 5.84
