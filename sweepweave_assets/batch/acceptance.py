"""The keys of a batch file that say which worlds its corpus accepts."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from branchwork_resources.batches.ids import check_batch_id
from sweepweave_assets.batch.rules import Rules, Text
from sweepweave_assets.configs.brief import listed


def _share(value: Any) -> Any:
    """Read a percentage such as `25%` as a number from 0 to 1, and leave any other value as it is."""
    return float(value.strip("% ")) / 100 if isinstance(value, str) and value.rstrip().endswith("%") else value


def _words(value: Any) -> Any:
    """Read a list of words, or one line of them with commas.

    YAML reads a bare `no` or `off` as a truth value and loses the word, so that is refused.
    """
    if isinstance(value, list) and any(isinstance(item, bool) for item in value):
        raise ValueError("put words such as yes, no, on and off in quotes")
    return [word for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def _function(reference: str) -> str:
    """Check that a reference to a user's check has the form `FILE.py:FUNCTION`, and trim its spaces."""
    file, _, name = reference.rpartition(":")
    if not file.strip().endswith(".py") or not name.strip().isidentifier():
        raise ValueError(f"{reference!r} must name a file and a function in it, such as house.py:no_ghosts")
    return f"{file.strip()}:{name.strip()}"


Share = Annotated[float, BeforeValidator(_share)]


class Acceptance(Rules):
    """The rules by which a batch's scored worlds are accepted into its corpus.

    `scorer` names a batch whose learned scorer is used, provided that it proved better than the judge.
    """

    scorer: Annotated[str, AfterValidator(check_batch_id)] | None = None
    threshold: float = Field(default=5.0, ge=0, le=6)
    least_quality: Share = Field(default=0, ge=0, le=1)
    best_share: Share = Field(default=1, gt=0, le=1)
    banned_words: Annotated[tuple[Text, ...], BeforeValidator(_words)] = ()
    checks: Annotated[tuple[Annotated[Text, AfterValidator(_function)], ...], BeforeValidator(listed)] = ()
