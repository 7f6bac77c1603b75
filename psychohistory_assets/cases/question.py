"""A question with a few possible answers, open or resolved."""

from datetime import date, timedelta

from pydantic import BaseModel, ConfigDict

from branchwork_resources.text import word_set
from psychohistory_assets.cases.case import YES_NO, Case, Citation, Outcome, Seed

LONGEST_QUESTION = 4000
LONGEST_DETAIL = 120
KNOWN_PREFIX = "known_"
_DESCRIPTIVE = word_set("""
    source series region country topic category domain sector desk team tags tag type horizon horizon_days history
    criteria resolution_criteria fine_print freeze_date freeze_value freeze_meaning
""")
"""Columns that describe a question, and that nobody fills in after its outcome."""


class Question(BaseModel):
    """A question as it was asked on one day, with its outcome if that is known.

    `crowd` has a probability for each option. `context` holds the file's other columns.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    text: str
    asked: date
    background: str = ""
    options: tuple[str, ...] = YES_NO
    crowd: tuple[float, ...] | None = None
    context: dict[str, str] = {}
    source: str = ""
    outcome: str | None = None
    resolved: date | None = None

    @property
    def known_from(self) -> date:
        """The first day on which a forecast may use the outcome. An undated outcome counts from today."""
        return self.resolved + timedelta(1) if self.resolved else date.today()

    @property
    def seed(self) -> Seed:
        """The question as a language model is shown it. Short columns come before the background, which may be cut."""
        details = self.unresolved().details
        told = [f"{name.replace('_', ' ')}: {value}." for name, value in details.items()]
        return Seed(event=self.text, date=self.asked, context=" ".join([*told, self.background]).strip())

    @property
    def details(self) -> dict[str, str]:
        """The question's short extra columns, with `known_` removed from their names."""
        short = {name: value for name, value in self.context.items() if len(value) <= LONGEST_DETAIL}
        return {name.removeprefix(KNOWN_PREFIX): value for name, value in short.items()}

    def before_outcome(self) -> "Question":
        """Return a resolved question without its outcome, or any column that could have been filled in after it.

        A column of any name could give the outcome away. Only descriptive ones are kept, and those that the user
        vouches for by starting their names with `known_`.
        """
        safe = {
            name: cell for name, cell in self.context.items() if name in _DESCRIPTIVE or name.startswith(KNOWN_PREFIX)
        }
        return self.model_copy(update={"outcome": None, "resolved": None, "context": safe})

    def unresolved(self) -> "Question":
        """Return the question as it stood before it resolved. An open question is returned unchanged."""
        return self.before_outcome() if self.outcome else self

    def as_case(self) -> Case:
        """Convert a resolved question to a case for training and scoring."""
        assert self.outcome, "only a resolved question is a case"
        outcome = Outcome(
            event=self.outcome,
            date=self.resolved,
            alternatives=tuple(option for option in self.options if option != self.outcome),
            crowd=self.crowd[self.options.index(self.outcome)] if self.crowd and len(self.options) == 2 else None,
            citation=Citation(source=self.source) if self.source else None,
        )
        return Case(case_id=self.id, seed=self.seed, outcomes=(outcome,), kind="question")
