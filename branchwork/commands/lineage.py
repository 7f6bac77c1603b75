"""`branchwork lineage`."""

from collections.abc import Iterator
from typing import Any

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.phrases import counted


@click.command("lineage")
@click.argument("world_id")
@json_option
def command(world_id: str, as_json: bool) -> None:
    """Trace a world to its config, prompt, model, checkpoints and runs."""
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.publishing.lineage import lineage

    tables = Tables()

    traced = lineage(tables, world_id)
    if as_json:
        print_json(traced)
    else:
        print_text("\n".join(f"{label:<12}{text}" for label, text in _lines(traced)))


def _lines(traced: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a label and a line of text for each part of a world's lineage."""
    config, prompt, made = traced["config"], traced["prompt"], traced["generation"]
    yield "World", f"{traced['world_id']} in batch {traced['batch_id']}, from run {made['run_id']}"
    if config:
        yield "Config", f"{config['config_id']}: {config['setting']}; {' and '.join(config['themes'])}"
        sizes = ", ".join(f"{config[part]} {part}" for part in ("characters", "encounters", "spools"))
        yield "", f"{sizes}; {', '.join(config['properties'])}"
    if prompt:
        yield "Prompt", f"{prompt['prompt_id']}, {prompt['mode']} mode"
    for passage in traced["passages"]:
        yield "Passage", f"{passage['passage_id']} from {passage['source']}"
    if made["source_file"]:
        yield "Imported", made["source_file"]
        yield from (("", approximation) for approximation in made["approximations"])
    else:
        yield "Model", f"{made['model']} at {made['revision']}, on {made['backend']}"
        sampling = {n: counted(v, "word") if n == "avoid" else v for n, v in (made["sampling"] or {}).items()}
        yield "Sampling", ", ".join(f"{name} {value}" for name, value in sampling.items())
        yield "Tokens", f"{made['prompt_tokens']:,} read, {made['decoded_tokens']:,} written"
    for checkpoint in traced["checkpoints"]:
        yield "Checkpoint", checkpoint["reference"] + (f", from {checkpoint['parent']}" if checkpoint["parent"] else "")
        for source in checkpoint["trained_on"]:
            yield "", f"trained on {source['worlds']} worlds of {source['batch']} (version {source['data_version']})"
    if made["error"]:
        yield "Failed", made["error"]
    for review in traced["reviews"]:
        what = " ".join([review["action"], *review["passages"][:3], *["(undone)"] * review["undone"]])
        yield "Review", f"{what}, by {review['reviewer']}" + (f": {review['note']}" if review["note"] else "")
    if score := traced["score"]:
        yield "Score", f"{score['score']:.2f} by rubric {score['rubric']}, in run {score['run_id']}"
    if corpus := traced["corpus"]:
        yield "Corpus", "accepted" if corpus["accepted"] else f"rejected: {corpus['rejection']}"
