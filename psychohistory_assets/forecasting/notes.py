"""Read an analyst's dated notes, and retrieve the passages that bear on an event or a question."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from semantic_text_splitter import TextSplitter

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.settings import EnvironmentSettings
from psychohistory_assets.cases.case import YES_NO, Seed
from psychohistory_assets.cases.periods import without_dates
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage, read_timeline
from psychohistory_assets.scoring.matching.embeddings import embed

SUFFIXES = ".txt", ".md", ".markdown", ".csv", ".tsv", ".json", ".jsonl"
LONGEST_PASSAGE = 400
PASSAGES = 3
"""How many of the best passages are retrieved, and how many of the latest."""
RELEVANT = 0.3
"""The least cosine between a passage and what it is retrieved for."""
NEARLY_AS_RELEVANT = 0.25
"""The latest passages whose cosine is within this of the best are retrieved too, since they may reverse the rest."""
FAR_LESS_RELEVANT = 0.35
"""If some passages share a name with the subject, others are dropped whose cosine is this far below the best."""
NAME_BONUS = 0.15
"""Added to the cosine of a passage that shares a name with the subject, and taken from one with only other names."""
NAME_LETTERS = 6
"""Names are compared by this many opening letters, so that Brazil matches Brazilian."""
NEWS_BONUS, NEWS_DAYS = 0.1, 30
"""A bonus to the cosine of a new passage, and the number of days in which it falls to about a third."""
_NAME = re.compile(r"(?<=[^.!?:] )[A-Z]\w+|^[A-Z]\w+(?=['’]s )")
"""A capitalised word that does not open a sentence, or that opens the text as an owner."""


class NotesSettings(EnvironmentSettings):
    forecast_notes: Path | None = None


class Notes:
    """An analyst's dated notes, split into passages that can be searched. `remarks` say what could not be read."""

    def __init__(self, models: Models, passages: Iterable[Passage] = (), remarks: Sequence[str] = ()) -> None:
        self._models = models
        splitter = TextSplitter(LONGEST_PASSAGE)
        pieces = [replace(passage, text=piece) for passage in passages for piece in splitter.chunks(passage.text)]
        different = {(piece.date, piece.text, piece.topic): piece for piece in pieces}
        # Passages of one day keep the order in which they were written, since a later one may reverse an earlier one.
        self.passages, self.remarks = sorted(different.values(), key=lambda piece: piece.date), remarks
        self._days = np.array([passage.date.toordinal() for passage in self.passages])

    def about(self, seed: Seed, until: date | None = None) -> list[Passage]:
        """Return the most relevant passages, oldest first. None is later than `until`, or else the seed's date."""
        return self._retrieve(seed.event, until or seed.date or date.today())

    def about_question(self, question: Question) -> list[Passage]:
        """Return the passages most relevant to a question, oldest first. None is later than the day it was asked."""
        options = "" if question.options == YES_NO else f" Is it {', '.join(question.options)}?"
        return self._retrieve(question.text + options, question.asked)

    def _retrieve(self, subject: str, day: date) -> list[Passage]:
        """Return the passages, written by `day`, that are most relevant to a subject, and the latest relevant ones."""
        if not (known := bisect_right(self._days, day.toordinal())):
            return []
        # A deadline would make every note that mentions a date look relevant.
        subject = without_dates(subject)
        bonuses = self._name_bonuses(subject, known)
        cosines = self._vectors[:known] @ embed(self._models, [subject])[0] + bonuses
        if bonuses.max() > 0:
            cosines[(bonuses <= 0) & (cosines < cosines.max() - FAR_LESS_RELEVANT)] = 0
        worth = cosines + NEWS_BONUS * np.exp((self._days[:known] - day.toordinal()) / NEWS_DAYS)
        best = [index for index in np.argsort(-worth, kind="stable") if cosines[index] >= RELEVANT][:PASSAGES]
        latest = np.flatnonzero(cosines >= max(RELEVANT, cosines.max() - NEARLY_AS_RELEVANT))[-PASSAGES:]
        return [self.passages[index] for index in sorted({*best, *latest})]

    def _name_bonuses(self, subject: str, known: int) -> NDArray[np.float64]:
        """Return each passage's bonus for its names. An embedding hardly tells one town's election from another's."""
        by_word, has_names = self._capitalised
        bonuses = np.zeros(known)
        if names := _NAME.findall(subject):
            bonuses[has_names[:known]] = -NAME_BONUS
            bonuses[[index for name in names for index in by_word.get(name[:NAME_LETTERS], ()) if index < known]] = (
                NAME_BONUS
            )
        return bonuses

    @cached_property
    def _capitalised(self) -> tuple[dict[str, list[int]], NDArray[np.bool_]]:
        """The passages in which each capitalised word occurs, and whether each passage surely names something."""
        texts, by_word = [without_dates(passage.text) for passage in self.passages], defaultdict(list)
        for index, (passage, text) in enumerate(zip(self.passages, texts, strict=True)):
            for word in set(re.findall(r"\b[A-Z]\w+", f"{passage.topic} {text}")):
                by_word[word[:NAME_LETTERS]].append(index)
        return by_word, np.array([bool(_NAME.search(text)) or self._opens_with_a_name(text) for text in texts])

    def _opens_with_a_name(self, text: str) -> bool:
        """Return whether the first word is capitalised, and too rare to be in the embedding model's vocabulary."""
        first = re.match(r"[A-Z][a-z]+", text)
        return bool(first and len(self._models.embedder().model.tokenizer.tokenize(first[0])) > 1)

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        """The embedding of each passage, with its topic."""
        return embed(self._models, [f"{passage.topic}\n{passage.text}".strip() for passage in self.passages])


def with_passages(seed: Seed, passages: Iterable[Passage]) -> Seed:
    """Return a copy of the seed that carries these passages as its notes."""
    return seed.model_copy(update={"notes": tuple(f"{passage.date}: {passage.text}" for passage in passages)})


def read_notes(models: Models, path: Path | None) -> Notes:
    """Read the notes in a file, or in a folder and its subfolders. With no path, read any that the settings name."""
    if not (path := path or NotesSettings().forecast_notes):
        return Notes(models)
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
    return Notes(models, passages, remarks)
