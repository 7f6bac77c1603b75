"""One request to the writer, and the places in the story that its reply fills."""

import re
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from branchwork_resources import text
from branchwork_resources.models.language import Field, Form, Message
from branchwork_resources.models.language.pattern import Pattern
from sweepweave_assets.configs import Config
from sweepweave_assets.configs.brief import PLACEHOLDER, PLACEHOLDERS
from sweepweave_assets.story import example, prose
from sweepweave_assets.story.arcs import ARCS, arc_of
from sweepweave_assets.story.model import Scene, Story
from sweepweave_assets.story.voice import Voice

COPIED = 0.4
"""A scene is a copy if more than this share of its three-word phrases are in one earlier scene."""
_TEMPLATE_BREAK = re.compile(r"(?=\{default\})|(?<=\{default\})|(?<=[.!?])(?=\s)|(?<=。)|(?=\n)")
_STRAY_LABEL = re.compile(r"\b(?:Option|Result|Fact|Trait|Echo|Memory)(?: [\d.]+)?(?::| \()")


class Line(NamedTuple):
    """A line of a reply. Its value, once `tidy` has been applied, is kept in `attribute` of `part`."""

    label: str
    pattern: Pattern
    part: object
    attribute: str = "text"
    tidy: Callable[[str], str] = prose.capitalised


@dataclass(frozen=True)
class Step:
    """One request to the writer. Its reply is a form of `Label: value` lines, or JSON if it has a `schema`.

    No reply needs more than `tokens`, so one that runs on is stopped there.
    """

    id: str
    story: Story
    messages: Sequence[Message]
    lines: Sequence[Line]
    tokens: int
    schema: dict[str, Any] | None = None

    @cached_property
    def form(self) -> Form:
        """The required format of the reply, with a labelled field for each of the step's lines."""
        return Form(tuple(Field(line.label, line.pattern) for line in self.lines), loose=True)

    def fill(self, reply: str) -> None:
        """Put a reply into the story. A line that the reply lacks leaves its place empty."""
        values = self.form.read(reply)
        for line in self.lines:
            setattr(line.part, line.attribute, line.tidy(prose.plain(values.get(line.label, ""))))

    def borrowed(self, reply: str) -> list[str]:
        """Return the names and things that a reply has taken from the example, if this step shows one."""
        return example.borrowed(reply, self.messages[-1]["content"]) if len(self.messages) > 2 else []

    def blunders(self, reply: str) -> list[str]:
        """Return the faults that spoil a reply and can be seen without a model, each as a sentence."""
        names = example.NAMES.intersection(self.borrowed(reply))
        found = [f"It names {name.capitalize()}, who is not in this story." for name in sorted(names)]
        values, asked = self.form.read(reply), self.messages[-1]["content"]
        if any(map(_STRAY_LABEL.search, values.values())):
            found.append("It has a label in the middle of a line.")
        earlier = [_trigrams(s.text) for s in self.story.scenes if s.id != self.id and s.text and s.text in asked]
        for line in (line for line in self.lines if isinstance(line.part, Scene) and line.attribute == "text"):
            own = _trigrams(values.get(line.label, ""))
            if any(len(own & seen) > COPIED * len(own) for seen in earlier):
                found.append("It repeats an earlier scene, and does not tell the new one.")
        return found

    def story_with(self, reply: str) -> Story:
        """Return a copy of the story with this reply in it, so that a candidate can be judged."""
        story, parts = deepcopy((self.story, [line.part for line in self.lines]))
        lines = [line._replace(part=part) for line, part in zip(self.lines, parts, strict=True)]
        replace(self, lines=lines).fill(reply)
        return story

    def answered(self) -> tuple["Step", str]:
        """Return this step with the reply that would produce the story's present words.

        An edit may have emptied a line, or given it more sentences than the writer was allowed. The step that is
        returned admits the reply even so.
        """
        if self.schema:
            return self, self.story.graph
        values = {line.label: " ".join(getattr(line.part, line.attribute).split()) for line in self.lines}
        lines = [
            line if line.pattern.matches(values[line.label]) else line._replace(pattern=prose.ANY_LINE)
            for line in self.lines
            if values[line.label]
        ]
        step = replace(self, lines=lines)
        return step, step.form.write(values)


def _trigrams(passage: str) -> set[tuple[str, ...]]:
    words = text.words(passage)
    return set(zip(words, words[1:], words[2:], strict=False))


def labelled(name: str, *notes: str) -> str:
    """Return a label with its notes in parentheses. A label cannot hold a colon."""
    said = ", ".join(filter(None, notes)).replace(":", ",")
    return f"{name} ({said})" if said else name


def instruction(config: Config, kind: str, default: str, **values: str) -> str:
    """Return the batch's own template for this kind of step, filled in, or else the default.

    A sentence of the template is left out if it uses a column that is empty in this world's row.
    """
    known = dict.fromkeys(PLACEHOLDERS[kind], "") | dict(config.columns) | values | {"default": default}
    sentences = _TEMPLATE_BREAK.split(dict(config.prompts).get(kind) or "")
    template = "".join(one for one in sentences if known.keys() >= set(PLACEHOLDER.findall(one)))
    return PLACEHOLDER.sub(lambda found: known[found[1]], template) if template.strip() else default


def chat(config: Config, voice: Voice, part: example.Part, paragraphs: Iterable[str | None]) -> list[Message]:
    """Return a prompt's messages: the system message, the example if one is shown, and these paragraphs."""
    return [
        {"role": "system", "content": instruction(config, "system", voice.system)},
        *(example.turns(part, voice.person, voice.tense, arc_of(config) or ARCS[0]) if voice.by_example else ()),
        {"role": "user", "content": "\n\n".join(filter(None, paragraphs))},
    ]
