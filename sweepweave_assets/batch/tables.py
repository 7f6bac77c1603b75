"""The tables that writing a batch fills: configs, prompts and generations."""

import polars as pl

from branchwork_resources.storage.tables import Table

_MESSAGES = pl.List(pl.Struct({"role": pl.String, "content": pl.String}))

CONFIGS = Table(
    "sweepweave/configs",
    {
        "config_id": pl.String,
        "position": pl.Int64,
        "characters": pl.Int64,
        "encounters": pl.Int64,
        "spools": pl.Int64,
        "properties": pl.List(pl.String),
        "themes": pl.List(pl.String),
        "setting": pl.String,
        "seed": pl.Int64,
        "cast": pl.List(pl.Struct(dict.fromkeys(("name", "description", "role", "pronoun"), pl.String))),
        "brief": pl.String,  # JSON: the premise, outline, style and so on; null if none was asked for
        "estimated_tokens": pl.Int64,
        "edition": pl.Int64,  # of the batch's definition; null stands for 1
        "run_id": pl.String,
    },
)

PROMPTS = Table(
    "sweepweave/prompts",
    {
        "prompt_id": pl.String,
        "config_id": pl.String,
        "mode": pl.String,
        "messages": _MESSAGES,
        "background": pl.String,
        "passage_ids": pl.List(pl.String),
        "edition": pl.Int64,
        "run_id": pl.String,
    },
)

TURN = pl.Struct(
    {
        "step": pl.String,
        "key": pl.String,
        "messages": _MESSAGES,
        "completion": pl.String,
        "status": pl.String,
        "error": pl.String,
        "token_ids": pl.List(pl.Int32),
        "forced": pl.List(pl.Boolean),
        "prompt_tokens": pl.Int64,
        "cached_tokens": pl.Int64,
        "decoded_tokens": pl.Int64,
        "forced_tokens": pl.Int64,
        "grammar": pl.String,  # the regular expression that the reply was held to
        "mark": pl.Float64,  # the scorer's score and, below, its flaws; both are null unless rewriting was on
        "chosen": pl.Boolean,
        "flaws": pl.List(pl.String),
    }
)

GENERATIONS = Table(
    "sweepweave/generations",
    {
        "world_id": pl.String,
        "config_id": pl.String,  # null for an imported world
        "prompt_id": pl.String,  # likewise
        "mode": pl.String,  # draft, json or import
        "status": pl.String,  # ok, truncated, invalid or error
        "error": pl.String,
        "world": pl.String,  # the storyworld file's text; null when there is none
        "story": pl.String,  # JSON: what `world` is compiled from; null unless a finished draft of 0.3 or later
        "turns": pl.List(TURN),
        "model": pl.String,
        "revision": pl.String,
        "backend": pl.String,
        "dropped": pl.List(pl.String),  # parameters that the server refused, such as seed
        "checkpoint": pl.String,
        "sampling": pl.String,  # JSON
        "prompt_tokens": pl.Int64,
        "cached_tokens": pl.Int64,
        "decoded_tokens": pl.Int64,
        "forced_tokens": pl.Int64,
        # The judge's tokens for plans and for the tries that lost, which scoring the world does not count. Both are
        # null unless rewriting was on.
        "rewriting_prompt_tokens": pl.Int64,
        "rewriting_decoded_tokens": pl.Int64,
        "file_tokens": pl.Int64,  # of `world`, minified, by the same tokenizer, to about 1%
        "seconds": pl.Float64,  # this world's share of the time spent generating
        "source_file": pl.String,  # an imported world's original path
        "source_text": pl.String,  # and its original text
        "approximations": pl.List(pl.String),
        "prompt_version": pl.String,  # of the code that asked for it and compiled it
        "edition": pl.Int64,
        "run_id": pl.String,  # the run that wrote the world, which is not the latest one if it was reused
    },
)
