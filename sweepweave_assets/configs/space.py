"""The space that a batch's configs are drawn from, as its batch file describes it."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from branchwork_resources.digest import derive_seed
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.configs import catalog
from sweepweave_assets.configs.brief import Brief, Phrase, listed
from sweepweave_assets.configs.config import Config

THEMES_PER_WORLD = 2


def _span(least: int, most: int, value: Any) -> tuple[int, int]:
    """Read a range of sizes within limits: one number, `[5, 12]`, `5-12`, `5 to 12` or `{min: 5, max: 12}`."""
    if isinstance(value, dict) and set(value) <= {"min", "max"}:
        value = [value.get("min", least), value.get("max", most)]
    written = "-".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    match = re.fullmatch(r"\s*(\d{1,9})(?:\s*(?:-|–|to|\.\.|,)\s*(\d{1,9}))?\s*", written)
    if not match or not least <= int(match[1]) <= int(match[2] or match[1]) <= most:
        raise ValueError(f"give a number or a range within {least}-{most}, such as [{least}, {most}]")
    return int(match[1]), int(match[2] or match[1])


def _axis(written: str) -> str:
    """Normalise two opposite adjectives, such as `trusting vs suspicious`, to `Trusting_Suspicious`."""
    poles = re.split(r"\s*(?:[_/–-]|\svs\.?\s)\s*", written.strip())
    if len(poles) != 2 or not all(pole.isalpha() for pole in poles) or poles[0].lower() == poles[1].lower():
        raise ValueError(f"{written!r} is not two opposite adjectives; write it like Trusting_Suspicious")
    return "_".join(pole.capitalize() for pole in poles)


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    """Drop repeated values, ignoring letter case."""
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(value.casefold(), value)
    return tuple(first.values())


Phrases = Annotated[tuple[Phrase, ...], BeforeValidator(listed), Field(min_length=1), AfterValidator(_distinct)]
Axes = Annotated[tuple[Annotated[str, AfterValidator(_axis)], ...], BeforeValidator(listed), AfterValidator(_distinct)]


class ConfigSpace(Brief):
    """A brief, with the ranges and lists from which each world's sizes, traits, themes and setting are drawn."""

    characters: Annotated[tuple[int, int], BeforeValidator(partial(_span, 2, 5))] = (2, 5)
    properties: Annotated[tuple[int, int], BeforeValidator(partial(_span, 2, 6))] = (2, 6)
    encounters: Annotated[tuple[int, int], BeforeValidator(partial(_span, 5, 30))] = (5, 30)
    spools: Annotated[tuple[int, int], BeforeValidator(partial(_span, 2, 5))] = (2, 5)
    axes: Axes = catalog.AXES
    themes: Phrases = catalog.THEMES
    settings: Phrases = catalog.SETTINGS

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        """Refuse too few axes, axes that share an adjective, or too few encounters for the brief."""
        if len(self.axes) < self.properties[0]:
            raise ValueError(f"give at least {self.properties[0]} axes, one for each property")
        poles = [pole for axis in self.axes for pole in axis.split("_")]
        if len(set(poles)) < len(poles):
            raise ValueError("two axes share an adjective; give each its own")
        if self.encounters[1] < self.fewest_encounters:
            cause = "full density" if self.fewest_encounters > len(self.outline) + 2 else "this outline"
            raise ValueError(f"{cause} needs at least {self.fewest_encounters} encounters; raise `encounters`")
        return self

    @property
    def encounter_range(self) -> tuple[int, int]:
        """The fewest and the most encounters that a world can be drawn with."""
        return max(self.encounters[0], self.fewest_encounters), self.encounters[1]

    def count(self) -> int:
        """Return the number of different configs in the space."""
        characters, properties, encounters, spools = self._sizes()
        choices_of_axes = sum(math.comb(len(self.axes), size) for size in properties)
        themes, settings = self._subjects()
        choices_of_themes = math.comb(len(themes), min(THEMES_PER_WORLD, len(themes)))
        return len(characters) * len(encounters) * len(spools) * choices_of_axes * choices_of_themes * len(settings)

    def draw(self, size: int, seed: int, batch_id: str) -> Iterator[Config]:
        """Draw `size` different configs. A larger size gives the same ones first, so a batch can grow."""
        if size > self.count():
            raise BranchworkError(
                f"The batch asks for {size} worlds but allows only {self.count()} different configs; "
                "lower its size or widen its ranges and lists."
            )
        chance = random.Random(derive_seed(seed, batch_id))
        characters, properties, encounters, spools = self._sizes()
        (themes, settings), asked = self._subjects(), self.asked()
        seen: set[str] = set()
        while len(seen) < size:
            config = Config(
                characters=chance.choice(characters),
                encounters=chance.choice(encounters),
                spools=chance.choice(spools),
                properties=tuple(sorted(chance.sample(self.axes, chance.choice(properties)))),
                themes=tuple(sorted(chance.sample(themes, min(THEMES_PER_WORLD, len(themes))))),
                setting=chance.choice(settings),
                **asked,
            )
            if config.config_id not in seen:
                seen.add(config.config_id)
                yield replace(config, seed=derive_seed(seed, batch_id, config.config_id))

    def _subjects(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the themes and settings to draw from. A story with a premise or outline gets no built-in ones."""
        own = bool(self.premise or self.outline)
        return (
            () if own and self.themes == catalog.THEMES else self.themes,
            ("",) if own and self.settings == catalog.SETTINGS else self.settings,
        )

    def _sizes(self) -> list[range]:
        """Return the ranges from which the numbers of characters, properties, encounters and spools are drawn."""
        characters = (len(self.cast), len(self.cast)) if self.cast else self.characters
        properties = (self.properties[0], min(self.properties[1], len(self.axes)))
        return [range(least, most + 1) for least, most in (characters, properties, self.encounter_range, self.spools)]
