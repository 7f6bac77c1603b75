"""Having a model write a batch's worlds.

`modes` says what a world asks of the model, `driver` keeps the model busy with many worlds, `journal` makes each
reply durable as it arrives, and `stages` fills the tables.
"""
