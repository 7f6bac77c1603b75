"""`branchwork run`."""

import time
from typing import Any

import click

from branchwork.output import json_option, print_json, print_text


@click.command("run")
@click.argument("batch")
@click.option("--size", type=click.IntRange(min=1), help="How many worlds the batch has from now on.")
@json_option
def command(batch: str, size: int | None, as_json: bool) -> None:
    """Write, score, filter and index a batch of storyworlds.

    BATCH is an ID or a batch file; `demo` is built in. Running it again writes only what is missing.
    """
    began = time.monotonic()
    from branchwork.launch import launch
    from sweepweave_assets.batch import BATCHES
    from sweepweave_assets.definitions import defs

    batch_id = BATCHES.register(batch, size=size)
    made = launch(defs, "build_corpus", batch_id)
    generations, corpus = made["generations"], made["corpus"]
    summary = {
        "batch_id": batch_id,
        "worlds": generations["dagster/row_count"],
        **{key: generations[key] for key in ("generated", "reused", "failed", "decoded_tokens")},
        **{key: corpus[key] for key in ("accepted", "rejections", "why")},
        "mean_score": made["scores"].get("score_mean"),
        "seconds": round(time.monotonic() - began, 1),
        "report": made.get("report", {}).get("path"),
    }
    if as_json:
        print_json(summary)
    else:
        print_text(_in_words(summary))


def _in_words(summary: dict[str, Any]) -> str:
    batch_id = summary["batch_id"]
    lines = [
        f"Batch {batch_id}: {summary['generated']:,} generated, {summary['reused']:,} reused, "
        f"{summary['decoded_tokens']:,} tokens decoded, {summary['seconds']:,.0f} s.",
        summary["why"],
        f"Report: {summary['report']}",
    ]
    if summary["accepted"]:
        lines.append(f"Next: branchwork export {batch_id} --to worlds, then branchwork play worlds/ID.json")
    return "\n".join(lines)
