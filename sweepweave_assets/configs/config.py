"""A config, which is the request for one storyworld."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from branchwork_resources.digest import digest

Person = Literal["first", "second", "third"]
Tense = Literal["present", "past"]
Density = Literal["light", "full"]
Shape = Literal["braid", "strands", "pools"]
Planner = Literal["compiler", "writer"]

_COLUMNS = ("characters", "encounters", "spools", "properties", "themes", "setting", "seed", "cast")


@dataclass(frozen=True)
class Member:
    """A character that the batch file supplies."""

    name: str
    description: str
    role: str = ""
    pronoun: str = ""


@dataclass(frozen=True)
class Config:
    """The request for one world: its sizes, traits, themes, setting and seed, and its author's brief.

    A property is an axis between two adjectives, such as `Trusting_Suspicious`, and counts up towards the second. The
    fields after `cast` are the brief, which is what the batch file asks of the story. Each is empty unless it was asked
    for.
    """

    characters: int
    encounters: int
    spools: int
    properties: tuple[str, ...]
    themes: tuple[str, ...]
    setting: str
    seed: int = 0
    cast: tuple[Member, ...] = ()
    premise: str | None = None
    outline: tuple[str, ...] = ()
    person: Person | None = None
    tense: Tense | None = None
    genre: str | None = None
    notes: str | None = None
    words: int | None = None
    language: str | None = None
    density: Density | None = None
    options: int | None = None
    shape: Shape | None = None
    prompts: tuple[tuple[str, str], ...] = ()
    reading_age: int | None = None
    audience: str | None = None
    planner: Planner | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """The other columns of the world's row in a premise sheet, which prompt templates may use."""
    row_key: str | None = None
    """The digest of that row and the number of its repeat. It is part of the config's ID, and of no prompt."""

    @property
    def brief(self) -> dict[str, Any]:
        """The fields that the batch file asked for, such as the premise and the style, by name."""
        asked = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in _COLUMNS}
        return {name: value for name, value in asked.items() if value}

    @property
    def config_id(self) -> str:
        """A digest of the config's content, without its seed and without the fields that were not asked for."""
        cast = [(m.name, m.description, *([m.role, m.pronoun] if m.role or m.pronoun else [])) for m in self.cast]
        content = [self.characters, self.encounters, self.spools, self.properties, self.themes, self.setting, cast]
        return digest(*content, *filter(None, [self.brief]))

    @property
    def topics(self) -> tuple[str, ...]:
        """What the story is about: its themes, or else its author's premise or outline."""
        return self.themes or (self.premise or " ".join(self.outline),)

    @property
    def estimated_tokens(self) -> int:
        """A rough estimate of the tokens in the world's whole JSON file."""
        return 1000 + 200 * self.characters + 100 * len(self.properties) + 750 * self.encounters + 50 * self.spools

    def to_row(self) -> dict[str, Any]:
        """Return the config as a row of the table of configs."""
        return {
            "config_id": self.config_id,
            **{name: getattr(self, name) for name in _COLUMNS},
            "properties": list(self.properties),
            "themes": list(self.themes),
            "cast": [vars(member) for member in self.cast],
            "brief": json.dumps(self.brief, ensure_ascii=False) if self.brief else None,
            "estimated_tokens": self.estimated_tokens,
        }

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Rebuild a config from its row in the table of configs."""
        values = {name: row[name] for name in _COLUMNS} | json.loads(row.get("brief") or "{}")
        cast = [Member(**{key: value or "" for key, value in member.items()}) for member in values["cast"] or ()]
        return cls(**{name: _frozen(value) for name, value in (values | {"cast": cast}).items()})


def _frozen(value: Any) -> Any:
    """Turn lists into tuples at every depth, so that a config can be hashed."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
