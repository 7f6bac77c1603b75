"""Forms: replies made of `Label: value` lines, which every back end can enforce and any reply can be read against."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from branchwork_resources.models.language.pattern import CURLY, Pattern, literal, optional, repeat, sequence
from branchwork_resources.text import sentence_spans

LOOSE_END = sequence(repeat(" ", 0, 2), repeat("\n", 1, 2))
_STRAIGHT = str.maketrans(CURLY, '""')
_WRAPPED = re.compile(r"""(["'*_`]+)([^"]*)\1""")


@dataclass(frozen=True)
class Field:
    """One line of a form. Labels are unique within it, and the pattern admits no line break."""

    label: str
    pattern: Pattern

    def admits(self, value: str) -> bool:
        return self.pattern.matches(value)

    def fitted(self, value: str) -> str | None:
        """The value as the pattern would have it, if only its quotes, its full stop or its last sentences are amiss."""
        straight = value.translate(_STRAIGHT)
        bare = (wrapped[2] if (wrapped := _WRAPPED.fullmatch(straight)) else straight).removesuffix(".")
        chosen = (choice for choice in self.pattern.choices if choice.removesuffix(".").casefold() == bare.casefold())
        ended = bare, f"{bare}.", f'"{straight}"'
        shorter = [straight[:end].rstrip() for _, end in sentence_spans(straight)]
        return next(filter(self.admits, [value, straight, *chosen, *ended, *reversed(shorter)]), None)

    @property
    def hint(self) -> str:
        """The menu, or the words that the value must start with."""
        return f"(one of: {' | '.join(self.pattern.choices)})" if self.pattern.choices else f"{self.pattern.opening}..."


def _bare(label: str) -> str:
    return label.strip("*#_- ").casefold()


@dataclass(frozen=True)
class Form:
    """A `loose` form lets a line end in spaces or a blank line, and the last line in nothing.

    That is how a model ends a paragraph. Denied it, a model that has finished writes on.
    """

    fields: tuple[Field, ...]
    loose: bool = False

    @cached_property
    def pattern(self) -> Pattern:
        """The whole reply."""
        end, last = (LOOSE_END, optional(LOOSE_END)) if self.loose else (literal("\n"), literal("\n"))
        ends = [end] * (len(self.fields) - 1) + [last]
        return sequence(*(sequence(f"{f.label}: ", f.pattern, end) for f, end in zip(self.fields, ends, strict=False)))

    def gbnf(self) -> str:
        return self.pattern.rules()

    def json_schema(self) -> dict[str, Any]:
        """The same form as an object, for providers that enforce only JSON schemas."""
        properties = {
            field.label: {"type": "string"}
            | ({"enum": list(field.pattern.choices)} if field.pattern.choices else {"pattern": field.pattern.in_json})
            for field in self.fields
        }
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    def in_words(self) -> str:
        """The same form for a prompt, where nothing enforces it."""
        return "\n".join(f"{field.label}: {field.hint}" for field in self.fields)

    def write(self, values: Mapping[str, str]) -> str:
        return "".join(f"{field.label}: {values[field.label]}\n" for field in self.fields)

    def read(self, text: str) -> dict[str, str]:
        """The values that can be found, by label, in a reply that may not have followed the form.

        Letter case, order, list markers, bold labels and chatter do not matter. A value may start on the next line.
        """
        labels = {_bare(field.label): field.label for field in self.fields}
        values: dict[str, str] = {}
        waiting = None
        for line in filter(None, map(str.strip, text.split("\n"))):
            head, colon, tail = line.partition(":")
            label = labels.get(_bare(head)) if colon else None
            if label is None and waiting is None:
                continue
            label, value = (label, tail.strip("* ")) if label else (waiting, line)
            waiting = None if value else label
            if label and value:
                values.setdefault(label, value)
        return values

    def admits(self, text: str) -> bool:
        """Whether the reply is exactly what the grammar allows, give or take its last line break."""
        lines = (re.sub(LOOSE_END.regex, "\n", text) if self.loose else text).removesuffix("\n").split("\n")
        return len(lines) == len(self.fields) and all(
            line.startswith(f"{field.label}: ") and field.admits(line[len(field.label) + 2 :])
            for field, line in zip(self.fields, lines, strict=True)
        )

    def fitted(self, text: str) -> str | None:
        """A reply that no grammar held, in the exact form, if every value can be found and fitted."""
        found = self.read(text)
        values = {field.label: field.fitted(found.get(field.label, "")) for field in self.fields}
        fitting = {label: value for label, value in values.items() if value is not None}
        return self.write(fitting) if found and len(fitting) == len(self.fields) else None

    def faults(self, text: str) -> list[str]:
        """What to tell a model of each line that cannot be fitted."""
        found = self.read(text)
        return [
            f'The line "{field.label}:" must be there, and its value must match {field.pattern.regex}'
            for field in self.fields
            if field.fitted(found.get(field.label, "")) is None
        ]
