"""A few steps of a small story, which show a model how plainly to write.

A small model follows an example where it ignores a rule. Every prompt of a kind starts with the same one, so it is
computed once. Its story is unlike any built-in setting, which makes a borrowed word easy to see.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar, get_args

import yaml

from branchwork_resources import text
from branchwork_resources.models.language import Message
from sweepweave_assets.configs.config import Person, Tense

Part = Literal["premise", "outline", "scene", "ending"]
Said = TypeVar("Said")

_EXAMPLE = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
NAMES = frozenset(name.lower() for name in _EXAMPLE["names"])
_WORDS = frozenset(word.lower() for word in _EXAMPLE["things"]) | NAMES


@cache
def turns(part: Part, person: Person, tense: Tense) -> tuple[Message, ...]:
    def told(marked: str) -> str:
        marked = re.sub(r"\[(.*?)\]", lambda found: found[1].split("|")[get_args(Tense).index(tense)], marked)
        return re.sub(r"<(.*?)>", lambda found: found[1].split("|")[get_args(Person).index(person)], marked)

    roles = {"user": "asked", "assistant": "answered"}
    return tuple({"role": role, "content": told(turn[key])} for turn in _EXAMPLE[part] for role, key in roles.items())


def left_out(messages: Sequence[Said]) -> list[Said]:
    """Return the system message and the request, without the example between them.

    Training uses these, and a checkpoint is asked with these. It has learnt what the example shows, and would
    otherwise learn the example's story too.
    """
    return [*messages[:-1][:1], *messages[-1:]]


def borrowed(reply: str, own: str) -> list[str]:
    """Return the example's names and things that are in a reply but not in its story's `own` prompt."""
    found = _WORDS.intersection(text.words(reply))
    return sorted(found.difference(text.words(own))) if found else []
