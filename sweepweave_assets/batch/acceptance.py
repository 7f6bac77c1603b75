"""The keys of a batch file that say which worlds its corpus accepts."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from branchwork_resources.batches.ids import check_batch_id
from sweepweave_assets.batch.rules import Rules, Text, one_or_many


def _share(value: Any) -> Any:
    return float(value.strip("% ")) / 100 if isinstance(value, str) and value.rstrip().endswith("%") else value


def _words(value: Any) -> Any:
    """Accept a list, or one line with commas. YAML reads a bare `no` or `off` as a truth value, losing the word."""
    if isinstance(value, list) and any(isinstance(item, bool) for item in value):
        raise ValueError("put words such as yes, no, on and off in quotes")
    return [word for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def _function(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    if not file.strip().endswith(".py") or not name.strip().isidentifier():
        raise ValueError(f"{reference!r} must name a file and a function in it, such as house.py:no_ghosts")
    return f"{file.strip()}:{name.strip()}"


Share = Annotated[float, BeforeValidator(_share)]


class Acceptance(Rules):
    """`scorer` names a batch whose learned scorer is used, provided that it proved better than the judge."""

    scorer: Annotated[str, AfterValidator(check_batch_id)] | None = None
    threshold: float = Field(default=5.0, ge=0, le=6)
    least_quality: Share = Field(default=0, ge=0, le=1)
    best_share: Share = Field(default=1, gt=0, le=1)
    banned_words: Annotated[tuple[Text, ...], BeforeValidator(_words)] = ()
    checks: Annotated[tuple[Annotated[Text, AfterValidator(_function)], ...], BeforeValidator(one_or_many)] = ()
