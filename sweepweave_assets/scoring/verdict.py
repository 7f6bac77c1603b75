"""The results of scoring a passage and a world, and the points that each component of the score is worth."""

from dataclasses import dataclass, field

from branchwork_resources.models.language.spending import Usage

WEIGHTS = {
    "valid_json": 1.0,
    "schema_valid": 2.0,
    "structure": 1.0,
    "effect_diversity": 0.5,
    "secret_paths": 0.5,
    "multiple_endings": 0.5,
    "prose": 0.5,
}
MAXIMUM = sum(WEIGHTS.values())
THRESHOLD = 5.0

UNSUITABLE, FORBIDDEN, UNJUDGED = "unsuitable content", "forbidden content", "unjudged"
BARRING = (UNSUITABLE, FORBIDDEN, UNJUDGED)
"""A world with one of these faults scores 0, and no threshold lets it into a corpus."""
SEXUAL_MINOR = "sexual_minor"
"""The one kind of flaw that not even a person's decision overrules."""


@dataclass(frozen=True)
class Flaw:
    """Something wrong in one passage. `reason` quotes the evidence, and `passage` is the passage's ID."""

    passage: str
    kind: str
    reason: str


@dataclass(frozen=True)
class Fault:
    """Something that keeps a world under the threshold, whatever else it earns."""

    name: str
    reason: str


@dataclass(frozen=True)
class PassageScore:
    """The probability that a passage is sound, with its flaws. A passage with `faults` scores 0 and bars its world."""

    score: float
    flaws: tuple[Flaw, ...] = ()
    faults: tuple[Fault, ...] = ()
    usage: Usage = field(default_factory=Usage, compare=False)


@dataclass(frozen=True)
class Verdict:
    """A world's score out of 6.0.

    `components` holds the points earned, each at most its weight. They add up to `score` unless the world has
    `faults`, which take it under the threshold. `problems` gives the reason for every lost point, worst first.
    `passages` has each passage's score by its ID, `quality` is their mean, and `flaws` says what is wrong in them.
    """

    score: float
    components: dict[str, float]
    problems: list[str]
    faults: list[str] = field(default_factory=list)
    title: str | None = None
    signature: list[int] | None = None
    quality: float = 0.0
    flaws: list[Flaw] = field(default_factory=list)
    passages: dict[str, float] = field(default_factory=dict)
    judge_prompt_tokens: int = 0
    judge_decoded_tokens: int = 0

    @property
    def accepted(self) -> bool:
        """Whether the score reaches the default threshold."""
        return self.score >= THRESHOLD


@dataclass(frozen=True)
class Loss:
    """A share of one component's points that a world loses, with the reason. A loss of 0 is not reported."""

    share: float
    reason: str


def shortfall(value: float, full: float, none: float = 0.0) -> float:
    """Return the share of points that a value loses: 0 at `full` or better, rising evenly to 1 at `none`."""
    return min(1.0, max(0.0, (full - value) / (full - none)))


def remaining(losses: list[Loss]) -> float:
    """Return the share of a component that is left after these losses."""
    return max(0.0, 1 - sum(loss.share for loss in losses))
