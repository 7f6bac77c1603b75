"""What the ends of an axis look like in a story.

Given only an adjective, a small model writes a deed that has little to do with it. So a scene is planned as a trial of
its axis, and each end comes with what it makes a person do. A batch's own axes have only their adjectives.
"""

from collections.abc import Sequence
from pathlib import Path

import yaml

_AXES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))


def adjective(axis: str, sign: int) -> str:
    return axis.split("_")[sign > 0].lower()


def glossed(axis: str, sign: int) -> str:
    """As in `honest (tell the truth)`."""
    return adjective(axis, sign) + (f" ({_AXES[axis]['shown'][sign > 0]})" if axis in _AXES else "")


def trials(axis: str) -> list[str]:
    """Each completes a sentence about the character whom the player faces."""
    usual = f"forces the hero to be {adjective(axis, -1)} or {adjective(axis, 1)}"
    return _AXES[axis]["trials"] if axis in _AXES else [usual]


def is_feeling(axis: str) -> bool:
    return _AXES.get(axis, {}).get("feeling", False)


def plainest(axes: Sequence[str]) -> str:
    """The axis that a line of speech shows best. A batch's own come last."""
    return min(axes, key=[*_AXES, *axes].index)
