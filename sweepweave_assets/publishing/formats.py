"""The formats that worlds are exported in. To add a format, write its function and add a line to `FORMATS`.

Functions are named by their import paths, so that the command's help can list the formats without loading them.
"""

from dataclasses import dataclass

_PACKAGE = "sweepweave_assets.publishing"


@dataclass(frozen=True)
class WorldFiles:
    """A file for each world. `convert` turns a `World` into the file's text; without it, the world's JSON is kept."""

    summary: str
    suffix: str
    convert: str | None = None


@dataclass(frozen=True)
class RowFile:
    """One file of rows. `convert` turns the tables and some worlds into rows; without it, each world is a row."""

    summary: str
    suffix: str
    convert: str | None = None


@dataclass(frozen=True)
class Dataset:
    """A folder of Parquet shards, with a card."""

    summary: str


FORMATS: dict[str, WorldFiles | RowFile | Dataset] = {
    "worlds": WorldFiles("SweepWeave files, the default", "json"),
    "twee": WorldFiles("stories for Twine", "twee", f"{_PACKAGE}.stories.twee:twee"),
    "ink": WorldFiles("stories for ink", "ink", f"{_PACKAGE}.stories.ink:ink"),
    "html": WorldFiles("pages for players", "html", f"{_PACKAGE}.report.page:player_page"),
    "jsonl": RowFile("a row for each world", "jsonl"),
    "parquet": RowFile("the same rows", "parquet"),
    "dataset": Dataset("the same rows, with a card, for datasets.load_dataset"),
    "sft": RowFile("chats for TRL", "sft.jsonl", f"{_PACKAGE}.export.conversations:sft_rows"),
    "preferences": RowFile("pairs for TRL", "preferences.jsonl", f"{_PACKAGE}.export.conversations:preference_rows"),
}

STORY_FORMATS = {name: form.convert for name, form in FORMATS.items() if isinstance(form, WorldFiles) and form.convert}
"""The formats that a storyworld file can be converted to, each with the import path of its function."""
