"""Regular patterns that can be written both as a regular expression and as GBNF."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic_core import SchemaValidator, core_schema

_SPECIAL = re.compile(r"([\\.^$*+?()\[\]{}|])")
_REGEX_PARTS = re.compile(r'\\.|\[(?:\\.|[^\]\\])*\]|\(\?:|"')
_GBNF_PARTS = re.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|.')
CURLY = "“”"


@dataclass(frozen=True)
class Pattern:
    """A pattern of text, written both as a regular expression and as a grammar for llama.cpp (GBNF).

    `regex` is in the subset that Python, llguidance and xgrammar read alike. `choices` lists every match, if the
    pattern is a choice among fixed texts. `first` is the pattern that a sequence starts with.
    """

    regex: str
    gbnf: str
    choices: tuple[str, ...] = ()
    first: "Pattern | None" = field(default=None, compare=False, repr=False)

    def matches(self, text: str) -> bool:
        """Return whether the whole of a text matches.

        Fixed openings, such as a character's name, are compared as text. Compiling is slow, and what follows them is
        the same in every world, so it is compiled once.
        """
        if self.choices:
            return text in self.choices
        if self.first and self.first.choices:
            rest = _validator(self.regex.removeprefix(self.first.regex))
            starts = filter(text.startswith, self.first.choices)
            return any(rest.isinstance_python(text.removeprefix(start)) for start in starts)
        return _validator(self.regex).isinstance_python(text)

    @property
    def in_json(self) -> str:
        """The regular expression to use in a JSON schema, with curly quotation marks in place of straight ones.

        llama.cpp, Ollama and xgrammar hold the raw JSON text to a pattern, so it must admit nothing that JSON would
        escape. Their older releases also know no `(?:`.
        """
        return f"^({_REGEX_PARTS.sub(lambda part: _in_json(part[0]), self.regex)})$"

    @property
    def opening(self) -> str:
        """The text with which every match starts."""
        return json.JSONDecoder().raw_decode(self.gbnf)[0] if self.gbnf.startswith('"') else ""

    def rules(self) -> str:
        """Return the pattern as a whole GBNF grammar.

        Each group gets a rule of its own, since llama.cpp refuses repeat counts that multiply within one rule.
        """
        names: dict[str, str] = {}
        groups = [""]
        for part in _GBNF_PARTS.findall(self.gbnf):
            if part == "(":
                groups.append("")
            else:
                closed = names.setdefault(groups.pop(), f"g{len(names)}") if part == ")" else part
                groups[-1] += closed
        return "\n".join([f"root ::= {groups[0]}", *(f"{name} ::= {body}" for body, name in names.items())])


def _in_json(part: str) -> str:
    """Adapt one piece of a regular expression for use inside a JSON string, with curly quotes for straight ones."""
    if not part.startswith("["):
        return {"(?:": "(", '"': f"[{CURLY}]"}.get(part, part)
    part = part.replace('"', CURLY)
    return rf'[^"\\\x00-\x1f{part[2:]}' if part.startswith("[^") else part


@lru_cache(maxsize=256)
def _validator(regex: str) -> SchemaValidator:
    """Return a compiled matcher for a regular expression.

    Pydantic's Rust engine never backtracks, and compiles these patterns far faster than `re` does. Few are cached,
    because one can take most of a megabyte.
    """
    return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{regex})$"))


def literal(text: str) -> Pattern:
    """Return a pattern that matches exactly this text."""
    regex = _SPECIAL.sub(r"\\\1", text).replace("\n", r"\n")
    return Pattern(regex, json.dumps(text, ensure_ascii=False), (text,))


def chars(members: str) -> Pattern:
    """Return the pattern of one character of a class, written as between square brackets: `a-z0-9`.

    A hyphen that stands for itself goes last.
    """
    return Pattern(f"[{members}]", f"[{members}]")


def sequence(*parts: Pattern | str) -> Pattern:
    """Return a pattern that matches the parts one after another."""
    patterns = [_pattern(part) for part in parts]
    regex, gbnf = "".join(p.regex for p in patterns), " ".join(p.gbnf for p in patterns)
    return Pattern(regex, gbnf, first=next(iter(patterns), None))


def one_of(*parts: Pattern | str) -> Pattern:
    patterns = [_pattern(part) for part in parts]
    finite = all(p.choices for p in patterns)
    return Pattern(
        f"(?:{'|'.join(p.regex for p in patterns)})",
        f"({' | '.join(p.gbnf for p in patterns)})",
        tuple(choice for p in patterns for choice in p.choices) if finite else (),
    )


def repeat(part: Pattern | str, least: int, most: int | None = None) -> Pattern:
    """Return a pattern that matches a part from `least` to `most` times, with no limit if `most` is None."""
    pattern = _pattern(part)
    count = {(0, None): "*", (1, None): "+", (0, 1): "?"}.get((least, most), f"{{{least},{most or ''}}}")
    return Pattern(f"(?:{pattern.regex}){count}", f"({pattern.gbnf}){count}")


def optional(*parts: Pattern | str) -> Pattern:
    return repeat(sequence(*parts), 0, 1)


def _pattern(part: Pattern | str) -> Pattern:
    """Return a pattern as it is, or turn a string into the pattern that matches it exactly."""
    return literal(part) if isinstance(part, str) else part
