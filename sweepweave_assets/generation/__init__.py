"""Has a model write a batch's worlds.

`stages` stores the configs and prompts, and `writing` writes the missing worlds. Within that, `modes` says what one
world asks of the model, `driver` keeps the model busy with many worlds, `journal` saves each reply as it arrives, and
`commits` stores the finished worlds.
"""
