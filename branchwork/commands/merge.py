"""`branchwork merge`."""

from pathlib import Path

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@click.argument("checkpoint")
@click.argument("folder", type=click.Path(path_type=Path))
@json_option
def command(checkpoint: str, folder: Path, as_json: bool) -> None:
    """Merge a checkpoint and its base model into a folder that vLLM serves and Ollama imports.

    CHECKPOINT is BATCH/sft, BATCH/grpo or a checkpoint's folder. FOLDER must be new or empty, and gets a README.md
    with the commands that serve it.
    """
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.training.merging import merge
    from sweepweave_assets.training.checkpoints import resolve

    weights = resolve(Tables(), checkpoint)
    merged = merge(weights.model, weights.revision, weights.adapter, folder)
    if as_json:
        print_json({"checkpoint": weights.reference, "path": str(merged)})
    else:
        print_text(f"Merged {weights.reference} into {merged}. Its README.md says how to serve it.")
