"""What the rubric says of one world."""

from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Verdict:
    """A world's score out of 6.0.

    `components` holds the points earned, each at most its weight. They add up to `score` unless the world has
    `faults`, which scale it to under the threshold. `problems` gives the reason for every lost point, worst first.
    """

    score: float
    components: dict[str, float]
    problems: list[str]
    faults: list[str] = field(default_factory=list)
    title: str | None = None
    signature: list[int] | None = None
