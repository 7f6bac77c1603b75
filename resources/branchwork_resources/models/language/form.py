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
        """Return whether a value matches this field's pattern."""
        return self.pattern.matches(value)

    def fitted(self, value: str) -> str | None:
        """Return a value adjusted to match the pattern, or None if that cannot be done.

        Only its quotation marks, its full stop, the letter case of a choice and its last sentences may be changed.
        """
        straight = value.translate(_STRAIGHT)
        bare = (wrapped[2] if (wrapped := _WRAPPED.fullmatch(straight)) else straight).removesuffix(".")
        chosen = (choice for choice in self.pattern.choices if choice.removesuffix(".").casefold() == bare.casefold())
        ended = bare, f"{bare}.", f'"{straight}"'
        shorter = [straight[:end].rstrip() for _, end in sentence_spans(straight)]
        return next(filter(self.admits, [value, straight, *chosen, *ended, *reversed(shorter)]), None)

    @property
    def hint(self) -> str:
        """What a prompt shows for this field's value: its choices, or the words that it must start with."""
        return f"(one of: {' | '.join(self.pattern.choices)})" if self.pattern.choices else f"{self.pattern.opening}..."


def _bare(label: str) -> str:
    """Return a label in lower case, without the Markdown marks around it."""
    return label.strip("*#_- ").casefold()


@dataclass(frozen=True)
class Form:
    """The format of a reply: one `Label: value` line for each field, in order.

    A `loose` form lets a line end in spaces or a blank line, and the last line in nothing. That is how a model ends a
    paragraph, and one that is not allowed to do so keeps writing.
    """

    fields: tuple[Field, ...]
    loose: bool = False

    @cached_property
    def pattern(self) -> Pattern:
        """The pattern that a whole reply must match."""
        end, last = (LOOSE_END, optional(LOOSE_END)) if self.loose else (literal("\n"), literal("\n"))
        ends = [end] * (len(self.fields) - 1) + [last]
        return sequence(*(sequence(f"{f.label}: ", f.pattern, end) for f, end in zip(self.fields, ends, strict=False)))

    def gbnf(self) -> str:
        """Return the form as a grammar for llama.cpp."""
        return self.pattern.rules()

    def json_schema(self) -> dict[str, Any]:
        """Return the form as the JSON schema of an object, for providers that enforce only schemas."""
        properties = {
            field.label: {"type": "string"}
            | ({"enum": list(field.pattern.choices)} if field.pattern.choices else {"pattern": field.pattern.in_json})
            for field in self.fields
        }
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    def in_words(self) -> str:
        """Return the form as lines to show in a prompt, for servers that cannot enforce it."""
        return "\n".join(f"{field.label}: {field.hint}" for field in self.fields)

    def write(self, values: Mapping[str, str]) -> str:
        """Return the reply that has these values, which are given by label."""
        return "".join(f"{field.label}: {values[field.label]}\n" for field in self.fields)

    def read(self, text: str) -> dict[str, str]:
        """Return the values that can be found, by label, in a reply that may not have followed the form.

        Letter case, order, list markers and bold labels do not matter. A value may have several paragraphs, except for
        the last in the reply, which could not be told from a closing remark.
        """
        found = self._paragraphs(text)
        last = next(reversed(found), None)
        return {label: " ".join(lines[:1] if label == last else lines) for label, lines in found.items() if lines}

    @cached_property
    def _by_label(self) -> dict[str, Field]:
        """The fields by label, and also by what comes before a label's parentheses if that tells them apart."""
        short = {_bare(field.label.partition(" (")[0]): field for field in self.fields}
        return (short if len(short) == len(self.fields) else {}) | {_bare(field.label): field for field in self.fields}

    def _paragraphs(self, text: str) -> dict[str, list[str]]:
        """Return the lines that follow each label's first appearance. A choice from a list has only one."""
        found: dict[str, list[str]] = {}
        lines: list[str] = []
        is_choice = False
        for line in map(str.strip, text.split("\n")):
            head, colon, tail = line.partition(":")
            if colon and (field := self._by_label.get(_bare(head))):
                lines, is_choice, line = [], bool(field.pattern.choices), tail.strip("* ")
                found[field.label] = found.get(field.label) or lines
            if line.strip("-*_#`= ") and not (is_choice and lines):
                lines.append(line)
        return found

    def _runs_on(self, text: str) -> list[str]:
        """Return the label of the reply's last value if more text follows it, which `read` would drop."""
        return [label for label, lines in list(self._paragraphs(text).items())[-1:] if len(lines) > 1]

    def admits(self, text: str) -> bool:
        """Return whether a reply follows the form exactly, with or without its last line break."""
        lines = (re.sub(LOOSE_END.regex, "\n", text) if self.loose else text).removesuffix("\n").split("\n")
        return len(lines) == len(self.fields) and all(
            line.startswith(f"{field.label}: ") and field.admits(line[len(field.label) + 2 :])
            for field, line in zip(self.fields, lines, strict=True)
        )

    def fitted(self, text: str) -> str | None:
        """Rewrite a reply that roughly follows the form so that it does so exactly, or return None if that fails."""
        found = self.read(text)
        values = {field.label: field.fitted(found.get(field.label, "")) for field in self.fields}
        fitting = {label: value for label, value in values.items() if value is not None}
        whole = found and len(fitting) == len(self.fields) and not self._runs_on(text)
        return self.write(fitting) if whole else None

    def faults(self, text: str) -> list[str]:
        """Return a sentence for each thing that is wrong with a reply, to send to the model for a correction."""
        found = self.read(text)
        return [
            f'The line "{field.label}:" must be there, and its value must match {field.pattern.regex}'
            for field in self.fields
            if field.fitted(found.get(field.label, "")) is None
        ] + [f'Put all of "{label}:" on one line, and write nothing after it.' for label in self._runs_on(text)]
