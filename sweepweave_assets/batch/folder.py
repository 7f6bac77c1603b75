"""Finds the storyworld files of a batch that imports its worlds from a folder."""

from contextlib import suppress
from pathlib import Path

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from sweepweave_assets.storyworld.source import MAX_BYTES

_SIGNS = dict.fromkeys((".txt", ".md"), '"encounters"') | dict.fromkeys((".html", ".htm", ".js"), "storyworld_data")


def _text(path: Path) -> str | None:
    """Return a file's text, or None if it cannot be read."""
    with suppress(BranchworkError):
        return read_text(path, limit=MAX_BYTES)
    return None


def _is_world(path: Path) -> bool:
    """Return whether a file should be imported as a world.

    Any JSON file counts, even a broken link, so that it is reported. A text file or web page counts if it holds a
    world.
    """
    suffix = path.suffix.lower()
    if suffix == ".json":
        return path.is_file() or not path.exists()
    return suffix in _SIGNS and path.is_file() and _SIGNS[suffix] in (_text(path) or "")


def world_files(folder: Path) -> list[Path]:
    """List the storyworld files in a folder and its subfolders, less hidden ones. Raise an error if there are none."""
    if not folder.is_dir():
        raise BranchworkError(f"{folder} is not a folder; set `worlds` to a folder of storyworld files.")
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts) and _is_world(path)
    )
    if not files:
        raise BranchworkError(f"{folder} holds no .json files; set `worlds` to a folder of storyworld files.")
    return files


def world_ids(folder: Path, batch_id: str) -> dict[str, Path]:
    """Map a world ID to each storyworld file in a folder. The ID is a digest of the file's name and text."""
    return {digest(batch_id, path.relative_to(folder).as_posix(), _text(path)): path for path in world_files(folder)}
