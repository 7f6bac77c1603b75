"""What one storyworld is asked to be."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from resources.digest import digest


@dataclass(frozen=True)
class Member:
    """A character that the batch file supplies."""

    name: str
    description: str


@dataclass(frozen=True)
class Config:
    """A property is an axis between two adjectives, `Trusting_Suspicious`; the first is its positive end."""

    characters: int
    encounters: int
    spools: int
    properties: tuple[str, ...]
    themes: tuple[str, ...]
    setting: str
    seed: int = 0
    cast: tuple[Member, ...] = ()

    @property
    def config_id(self) -> str:
        """The address of the content. The seed is no part of it."""
        cast = [(member.name, member.description) for member in self.cast]
        return digest(self.characters, self.encounters, self.spools, self.properties, self.themes, self.setting, cast)

    @property
    def estimated_tokens(self) -> int:
        """A rule of thumb for the length of the whole file as JSON."""
        return 1000 + 200 * self.characters + 100 * len(self.properties) + 750 * self.encounters + 50 * self.spools

    def to_row(self) -> dict[str, Any]:
        fields = {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}
        return {"config_id": self.config_id, **fields, "estimated_tokens": self.estimated_tokens}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return cls(
            characters=row["characters"],
            encounters=row["encounters"],
            spools=row["spools"],
            properties=tuple(row["properties"]),
            themes=tuple(row["themes"]),
            setting=row["setting"],
            seed=row["seed"],
            cast=tuple(Member(**member) for member in row.get("cast") or ()),
        )
