"""A historical case: a starting event and what followed. It has no field for text written with hindsight."""

import datetime
import re
import unicodedata
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

LONGEST_EVENT = 500
LONGEST_CHAIN = 50
MOST_CANDIDATES = 26
LONGEST_CONTEXT = {"chain": 4000, "question": 600}
"""How many characters of a seed's context a language model reads."""
YES_NO = ("Yes", "No")


class Citation(BaseModel):
    """The file or address that reports an outcome, and the passage in it."""

    model_config = ConfigDict(frozen=True)

    source: str
    passage: str = ""


class Outcome(BaseModel):
    """What happened, and what might have happened instead. `crowd` is the probability that a crowd gave `event`."""

    model_config = ConfigDict(frozen=True)

    event: str
    date: datetime.date | None = None
    alternatives: tuple[str, ...] = ()
    crowd: float | None = None
    citation: Citation | None = None


class Seed(BaseModel):
    """The starting event, and all that a model is told about it. `notes` are retrieved each time, and not stored."""

    model_config = ConfigDict(frozen=True)

    event: str
    date: datetime.date | None = None
    context: str = ""
    notes: tuple[str, ...] = Field(default=(), exclude=True)


class Case(BaseModel):
    """A starting event and the `chain` of events that followed, or a `question` whose one outcome is its answer."""

    model_config = ConfigDict(frozen=True)

    case_id: str
    seed: Seed
    outcomes: tuple[Outcome, ...]
    kind: Literal["chain", "question"] = "chain"
    domain: str = ""
    written_by: str = ""

    @property
    def date(self) -> datetime.date:
        """The date of the starting event."""
        assert self.seed.date, "a case's seed is dated"
        return self.seed.date

    @property
    def verified(self) -> bool:
        """Whether every outcome has a source."""
        return all(outcome.citation for outcome in self.outcomes)

    def before(self, index: int) -> tuple[str, ...]:
        """Return the events that came before the outcome at `index`."""
        return tuple(outcome.event for outcome in self.outcomes[:index])


def wording(text: str) -> str:
    """Normalise text for comparison: drop case and punctuation, but keep signs that change a figure's meaning."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = re.sub(r"['’]|(?<=\b[a-z])\.|(?<=\d),(?=\d{3})", "", plain)
    return " ".join(re.findall(r"(?<!\w)[-+](?=\d)|\d+(?:\.\d+)+|\w+|[%$£€<>]", plain))
