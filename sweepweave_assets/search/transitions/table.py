"""The table of transitions."""

import polars as pl

from branchwork_resources.storage.tables import Table

OPERATOR = pl.Struct({"type": pl.String, "character": pl.String, "property": pl.String, "delta": pl.Float64})

TRANSITIONS = Table(
    "sweepweave/transitions",
    {
        "transition_id": pl.String,
        "world_id": pl.String,
        "from_encounter": pl.String,
        "via_option": pl.String,
        "via_reaction": pl.String,
        "to_encounter": pl.String,  # the commonest successor; null where the story stops
        "chosen_by": pl.String,  # link or spools
        "successors": pl.List(pl.Struct({"encounter": pl.String, "count": pl.Int64})),
        "conditions": pl.List(pl.String),  # the facts that decide whether the player meets it, as "if X" or "unless X"
        "kind": pl.String,  # of what it changes: trait, fact or spool
        "operator": OPERATOR,  # `property` is the name of a trait or a fact, or the ID of a spool
        "about": pl.List(pl.String),  # whom a perception is of
        "state_before": pl.Float64,  # these two and the delta are means, and null if the effect never ran
        "state_after": pl.Float64,
        "axis_reversed": pl.Boolean,  # whether those three are the negatives of the file's values
        "reach_count": pl.Int64,
        "reach_rate": pl.Float64,
        "title": pl.String,
        "themes": pl.List(pl.String),
        "character_name": pl.String,
        "encounter_title": pl.String,
        "option_text": pl.String,
        "reaction_text": pl.String,
        "basis": pl.String,  # a digest of all that the rows were made from; they are made again when it changes
        "run_id": pl.String,
    },
    grouped=True,
)
