"""The worked example (a few requests and replies) that prompts include to show a small model how to write.

A small model follows an example where it ignores a rule. Every prompt of a kind starts with the same one, so it is
computed once. Its story is unlike any built-in setting, which makes a borrowed word easy to see.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Literal, TypeVar, get_args

import yaml

from branchwork_resources import text
from branchwork_resources.models.language import Message
from sweepweave_assets.configs.config import Person, Tense
from sweepweave_assets.story.arcs import ARCS, Arc

Part = Literal["premise", "outline", "scene", "ending"]
Item = TypeVar("Item")

_EXAMPLE = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
NAMES = frozenset(name.lower() for name in _EXAMPLE["names"])
_WORDS = frozenset(word.lower() for word in _EXAMPLE["things"]) | NAMES


@cache
def turns(part: Part, person: Person, tense: Tense, arc: Arc) -> tuple[Message, ...]:
    """Return the example's messages for one kind of step, in the story's own person, tense and arc."""

    def adapted(marked: str) -> str:
        """Fill in an example's secret and clue, and choose its wording for the story's tense, person and plot."""
        marked = Template(marked).substitute(secret=arc.secret, clue=arc.clue)
        marked = re.sub(r"\[(.*?)\]", lambda found: found[1].split("|")[get_args(Tense).index(tense)], marked)
        marked = re.sub(r"<(.*?)>", lambda found: found[1].split("|")[get_args(Person).index(person)], marked)
        return re.sub(r"{(.*?)}", lambda found: found[1].split("|")[ARCS.index(arc)], marked)

    roles = {"user": "asked", "assistant": "answered"}
    return tuple(
        {"role": role, "content": adapted(turn[key])} for turn in _EXAMPLE[part] for role, key in roles.items()
    )


def left_out(messages: Sequence[Item]) -> list[Item]:
    """Return the system message and the request, without the example between them.

    Training uses these, and a checkpoint is asked with these. It has learnt what the example shows, and would
    otherwise learn the example's story too.
    """
    return [*messages[:-1][:1], *messages[-1:]]


def borrowed(reply: str, own: str) -> list[str]:
    """Return the example's names and things that are in a reply but not in its story's `own` prompt."""
    found = _WORDS.intersection(text.words(reply))
    return sorted(found.difference(text.words(own))) if found else []
