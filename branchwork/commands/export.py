"""`branchwork export`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import open_world
from branchwork_resources.errors import BranchworkError

if TYPE_CHECKING:
    from branchwork_resources.storage.tables import Tables


_FORMATS = ["worlds", "twee", "ink", "html", "jsonl", "parquet", "dataset", "sft", "preferences"]


@click.command("export")
@click.argument("batch", required=False)
@click.option("--all", "every", is_flag=True, help="Export every batch, less the worlds that repeat another batch's.")
@click.option(
    "--to", required=True, type=click.Path(path_type=Path), help="A folder or file. Its ending can give the format."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="worlds (SweepWeave, the default), twee, ink and html write a file for each world; dataset is a folder for "
    "datasets.load_dataset; sft and preferences are for TRL.",
)
@click.option("--only", type=click.Choice(["step", "playthrough"]), help="Keep one kind of sft row.")
@click.option("--prune", is_flag=True, help="Also remove exported files whose worlds the batch no longer holds.")
@json_option
def command(
    batch: str | None, every: bool, to: Path, form: str | None, only: str | None, prune: bool, as_json: bool
) -> None:
    """Write out the accepted worlds of a batch, or of all batches. BATCH may be one storyworld file instead.

    Exporting again brings the folder up to date. Files that you have made or edited are never touched.
    """
    if every == (batch is not None):
        raise BranchworkError("Give either a batch's ID or --all.")
    from branchwork_resources.storage.tables import Tables

    tables = Tables()
    if batch and Path(batch).suffix.lower() in (".json", ".html", ".js") and Path(batch).is_file():
        return _export_file(tables, Path(batch), to.expanduser(), form, as_json)
    from branchwork.launch import progress_bars
    from branchwork_resources.phrases import counted
    from sweepweave_assets.publishing.export import export

    with progress_bars():
        done = export(tables, batch, to.expanduser(), form, prune=prune, only=only)
    if as_json:
        return print_json(asdict(done))
    rows = f" as {counted(done.rows or 0, 'row')}" * (done.format in ("sft", "preferences"))
    print_text(f"Exported {counted(done.worlds, 'world')}{rows} to {done.path}")
    if not done.worlds:
        print_text(f"Nothing was accepted; `branchwork view {done.batches[0]}` shows why.")
    elif done.rows == 0:
        print_text(
            "These worlds have no rows of this kind: steps come from a model, and pairs from candidates or edits."
        )
    for name in done.left_alone:
        print_text(f"Left {name} alone: it is not as an export wrote it.")
    if done.outdated:
        print_text(
            f"Kept {counted(done.outdated, 'file')} of worlds that the batch no longer holds; --prune removes them."
        )
    if done.decoded_tokens:
        compiled = f", {done.file_tokens:,} in the compiled files" if done.file_tokens else ""
        print_text(f"Tokens: {done.decoded_tokens:,} written by a model{compiled}.")
    if done.duplicates:
        print_text(f"Left out {counted(done.duplicates, 'duplicate')} between batches.")
    if done.removed:
        print_text(f"Removed {counted(done.removed, 'outdated file')} of an earlier export.")
    if done.other_files:
        print_text(f"The folder also holds {counted(done.other_files, 'file')} of other exports, not updated now.")


def _export_file(tables: "Tables", file: Path, to: Path, form: str | None, as_json: bool) -> None:
    from sweepweave_assets.publishing.export.folder import open_folder
    from sweepweave_assets.publishing.stories import STORY_FORMATS

    form = form or to.suffix[1:].lower()
    if form not in STORY_FORMATS:
        raise BranchworkError(f"One file is exported as {', '.join(STORY_FORMATS)}; give one of them as --format.")
    path = to if to.suffix.lower() == f".{form}" and not to.is_dir() else to / f"{file.stem}.{form}"
    text = STORY_FORMATS[form](open_world(file))
    with open_folder(tables, path.parent) as folder:
        folder.stage(path.name, path.name).write_bytes(text.encode())
        folder.publish({path.name}, lambda _: False, whole=True)
    if as_json:
        print_json({"path": path, "format": form, "worlds": 1})
    else:
        print_text(f"Wrote {path}")
