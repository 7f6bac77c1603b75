"""An analyst's dated notes, and the passages of them that bear on a seed and were written by its date."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from semantic_text_splitter import TextSplitter

from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import EnvironmentSettings
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.cases.factory.sources import Passage, read_timeline
from psychohistory_assets.scoring.matching.likeness import embed

SUFFIXES = ".txt", ".md", ".markdown", ".csv", ".tsv", ".json", ".jsonl"
LONGEST_PASSAGE = 400
PASSAGES = 3
RELEVANT = 0.3
"""The least cosine of a passage with the seed."""
NEWS_BONUS, NEWS_DAYS = 0.1, 30
"""What the latest passages add to their cosine, and in how many days that falls to a third."""


class NotesSettings(EnvironmentSettings):
    forecast_notes: Path | None = None


class Notes:
    """`remarks` say what was left out in reading them."""

    def __init__(self, passages: Iterable[Passage] = (), remarks: Sequence[str] = ()) -> None:
        splitter = TextSplitter(LONGEST_PASSAGE)
        pieces = [replace(passage, text=piece) for passage in passages for piece in splitter.chunks(passage.text)]
        different = {(piece.date, piece.text): piece for piece in pieces}
        self.passages, self.remarks = [different[key] for key in sorted(different)], remarks
        self._days = np.array([passage.date.toordinal() for passage in self.passages])

    def about(self, seed: Seed, until: date | None = None) -> list[Passage]:
        """In order of date, and none from after `until`, which is the seed's date or else today."""
        day = (until or seed.date or date.today()).toordinal()
        if not (known := bisect_right(self._days, day)):
            return []
        likeness = self._vectors[:known] @ embed([seed.event])[0]
        worth = likeness + NEWS_BONUS * np.exp((self._days[:known] - day) / NEWS_DAYS)
        best = [index for index in np.argsort(-worth, kind="stable") if likeness[index] >= RELEVANT][:PASSAGES]
        return [self.passages[index] for index in sorted(best)]

    def inform(self, seed: Seed, until: date | None = None) -> Seed:
        return with_passages(seed, self.about(seed, until))

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return embed([passage.text for passage in self.passages])


def with_passages(seed: Seed, passages: Iterable[Passage]) -> Seed:
    return seed.model_copy(update={"notes": tuple(f"{passage.date}: {passage.text}" for passage in passages)})


def read_notes(path: Path | None) -> Notes:
    """Those in a folder and its subfolders, or in one file. With no path, those that the settings name, if any."""
    if not (path := path or NotesSettings().forecast_notes):
        return Notes()
    if not (path := path.expanduser()).exists():
        raise BranchworkError(f"There are no notes at {path}; give a folder of dated notes.")
    inside = (file for file in sorted(path.rglob("*")) if file.is_file())
    files = [file for file in inside if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    passages, remarks = [], []
    for file in files if path.is_dir() else [path]:
        if file != path and file.suffix.lower() not in SUFFIXES:
            remarks.append(f"{file} is not read; save it as one of {', '.join(SUFFIXES)}")
            continue
        timeline = read_timeline(file, is_note=True)
        passages += timeline.passages
        remarks += [f"{file}, {problem}" for problem in timeline.problems if not problem.usable]
    if not passages:
        raise BranchworkError(f"{path} has no dated notes; put a date in each file's name, or before each entry.")
    return Notes(passages, remarks)
