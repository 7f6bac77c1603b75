"""`branchwork export`"""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import open_world
from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import counted
from sweepweave_assets.publishing.formats import FORMATS, STORY_FORMATS

if TYPE_CHECKING:
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.publishing.export import Export


@click.command("export")
@click.argument("batch", required=False)
@click.option("--all", "every", is_flag=True, help="Export every batch, less the worlds that repeat another batch's.")
@click.option(
    "--to", required=True, type=click.Path(path_type=Path), help="A folder or file. Its ending can give the format."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="; ".join(f"{name}: {form.summary}" for name, form in FORMATS.items()) + ".",
)
@click.option("--only", type=click.Choice(["step", "playthrough"]), help="Keep one kind of sft row.")
@click.option("--split", metavar="90/5/5", help="Divide the rows into train, validation and test, in these shares.")
@click.option("--license", "--licence", "licence", metavar="ID", help="For a dataset's card, such as cc-by-4.0.")
@click.option("--prune", is_flag=True, hidden=True, expose_value=False, deprecated="Outdated files are always removed.")
@json_option
def command(batch: str | None, every: bool, to: Path, form: str | None, as_json: bool, **options: str | None) -> None:
    """Write out the accepted worlds of a batch, or of all batches. BATCH may be one storyworld file instead.

    Exporting again brings the folder up to date. Files that you have added or edited are never touched.
    """
    if every == (batch is not None):
        raise BranchworkError("Give either a batch's ID or --all.")
    from branchwork_resources.storage.tables import Tables

    tables = Tables()
    if batch and Path(batch).suffix.lower() in (".json", ".html", ".js") and Path(batch).is_file():
        return _export_file(tables, Path(batch), to.expanduser(), form, as_json)
    from branchwork.progress import progress_bars
    from sweepweave_assets.publishing.export import export

    with progress_bars():
        done = export(tables, batch, to.expanduser(), form, **options)
    if as_json:
        print_json(asdict(done))
    else:
        print_text("\n".join(_summary(done)))


def _summary(done: "Export") -> Iterator[str]:
    """Yield the lines that tell a person what an export wrote and what it left out."""
    rows = f" as {counted(done.rows, 'row')}" if done.rows not in (None, done.worlds) else ""
    yield f"Exported {counted(done.worlds, 'world')}{rows} to {done.path}"
    if done.batches and not done.worlds:
        yield f"Nothing was accepted; `branchwork view {done.batches[0]}` shows why."
    elif done.worlds and done.rows == 0:
        yield "These worlds have no rows of this kind: steps come from a model, and pairs from candidates or edits."
    if done.splits:
        yield f"Splits: {', '.join(f'{name} {size:,}' for name, size in done.splits.items())}."
        if done.worlds and not all(done.splits.values()):
            yield "A split with no worlds has no file. Worlds that share a premise stay together, so add more premises."
    for world_id in done.between_splits:
        yield f"Left out {world_id}: its premise and its near duplicates are in different splits."
    for batch_id in done.unfinished:
        yield f"Left out the batch {batch_id}, whose worlds are not scored yet; finish `branchwork run {batch_id}`."
    for name in done.left_alone:
        yield f"Left {name} alone, because it has been edited or was not written by an export."
    if done.decoded_tokens:
        compiled = f", {done.file_tokens:,} in the compiled files" if done.file_tokens else ""
        yield f"Tokens: {done.decoded_tokens:,} written by a model{compiled}."
    if done.duplicates:
        yield f"Left out {counted(done.duplicates, 'duplicate')} between batches."
    if done.removed:
        yield f"Removed {counted(done.removed, 'outdated file')} of an earlier export."
    if done.other_files:
        yield f"The folder also holds {counted(done.other_files, 'file')} of other exports, which were not updated."


def _export_file(tables: "Tables", file: Path, to: Path, form: str | None, as_json: bool) -> None:
    """Convert one storyworld file to another story format."""
    from sweepweave_assets.publishing.export.folder import open_folder

    form = form or to.suffix[1:].lower()
    if form not in STORY_FORMATS:
        raise BranchworkError(f"One file is exported as {', '.join(STORY_FORMATS)}; give one of them as --format.")
    path = to if to.suffix.lower() == f".{form}" and not to.is_dir() else to / f"{file.stem}.{form}"
    text = resolve_name(STORY_FORMATS[form])(open_world(file))
    with open_folder(tables, path.parent) as folder:
        folder.stage(path.name, path.name).write_bytes(text.encode())
        folder.publish({path.name}, all_or_nothing=True)
    if as_json:
        print_json({"path": path, "format": form, "worlds": 1})
    else:
        print_text(f"Wrote {path}")
