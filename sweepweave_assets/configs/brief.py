"""The keys of a batch file by which an author says what the story is and how it is told."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator, model_validator

from branchwork_resources.batches.files import Spec
from sweepweave_assets.configs.config import Density, Member, Person, Planner, Shape, Tense
from sweepweave_assets.configs.languages import language_code

MOST_BEATS = 12
PLACEHOLDER = re.compile(r"\{(\w+)\}")
PLACEHOLDERS = {
    "system": {"default"},
    "premise": {"default"},
    "outline": {"default"},
    "scene": {"default", "character", "beat", "dilemma"},
    "reaction": {"default", "character", "choice"},
    "ending": {"default", "character", "beat"},
}
_PERSONS = {"1": "first", "1st": "first", "2": "second", "2nd": "second", "3": "third", "3rd": "third"}


def fewest_encounters(outline: Sequence[str], density: Density | None) -> int:
    """Return the fewest encounters that a story with this outline and density can have.

    Each beat needs a scene, and there are two endings. Full density needs scenes in which much has already happened.
    """
    return max(len(outline) + 2, 7 if density == "full" else 5)


def _line(text: str) -> str:
    """Collapse a text's line breaks and runs of spaces into single spaces."""
    return " ".join(text.split())


def listed(value: Any) -> Any:
    """Wrap a single text in a list, or drop a list's empty items, so that a key takes either form."""
    if isinstance(value, list):
        return [item for item in value if item not in (None, "")]
    return [value] if isinstance(value, str) else value


def _word(value: Any) -> str:
    """Normalise a choice such as `Third person`, `3rd` or `past-tense` to one lower-case word."""
    word = re.split(r"[\s_-]", str(value).strip().lower())[0]
    return _PERSONS.get(word, word)


def _beats(value: Any) -> Any:
    """Read an outline from a list, or from a text with a beat on each line.

    YAML reads a beat that has a colon as a mapping, which is turned back into text.
    """
    if isinstance(value, str):
        value = [re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line).strip() for line in value.splitlines()]
    if isinstance(value, list):
        value = ["; ".join(f"{k}: {v or ''}" for k, v in b.items()) if isinstance(b, dict) else b for b in value]
    return listed(value)


def _language(value: Any) -> str:
    """Return the ISO code of a language given by its name or code."""
    # YAML reads Norwegian's code, `no`, as false.
    return language_code("no" if value is False else str(value))


Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500), AfterValidator(_line)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_line)]
Template = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]


class CastMember(Spec):
    """A character as a batch file gives it, by its name alone or with more keys."""

    name: Annotated[Phrase, StringConstraints(max_length=60, pattern=r"^[^<>\[\]:]+$")]
    description: Phrase | None = None
    role: Phrase | None = None
    pronoun: Annotated[Phrase, StringConstraints(max_length=30)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, data: Any) -> Any:
        """Accept a bare name, and `pronouns` in place of `pronoun`."""
        if isinstance(data, dict):
            return {"pronoun" if str(key).lower() == "pronouns" else key: value for key, value in data.items()}
        return {"name": data} if isinstance(data, str) else data

    @property
    def member(self) -> Member:
        """The character as a config holds it."""
        return Member(self.name, self.description or "", self.role or "", self.pronoun or "")


class Style(Spec):
    """How the story is told. `words` is the length of a scene, and `reading_age` the reader's age in years."""

    person: Annotated[Person | None, BeforeValidator(lambda value: value and _word(value))] = None
    tense: Annotated[Tense | None, BeforeValidator(lambda value: value and _word(value))] = None
    genre: Phrase | None = None
    notes: Annotated[Text | None, BeforeValidator(lambda v: " ".join(map(str, v)) if isinstance(v, list) else v)] = None
    words: int | None = Field(default=None, ge=30, le=400)
    reading_age: int | None = Field(default=None, ge=5, le=18)

    @model_validator(mode="before")
    @classmethod
    def _notes_alone(cls, data: Any) -> Any:
        """Read `style: TEXT` as short for `style: {notes: TEXT}`."""
        return {"notes": data} if isinstance(data, str) else data


class Prompts(Spec):
    """A user's instructions for each step of writing. `{default}` in one stands for the built-in instruction."""

    system: Template | None = None
    premise: Template | None = None
    outline: Template | None = None
    scene: Template | None = None
    reaction: Template | None = None
    ending: Template | None = None


class Brief(Spec):
    """The keys of a batch file that say what the story is and how it is told."""

    premise: Text | None = None
    outline: Annotated[tuple[Phrase, ...], BeforeValidator(_beats), Field(max_length=MOST_BEATS)] = ()
    cast: tuple[CastMember, ...] = ()
    style: Style = Style()
    language: Annotated[str, BeforeValidator(_language)] | None = None
    density: Density = "light"
    options: int | None = Field(default=None, ge=2, le=5)
    shape: Annotated[Shape, BeforeValidator(_word)] | None = None
    planner: Annotated[Planner, BeforeValidator(_word)] | None = None
    prompts: Prompts = Prompts()

    @field_validator("cast")
    @classmethod
    def _distinct_names(cls, cast: tuple[CastMember, ...]) -> tuple[CastMember, ...]:
        """Refuse a cast that is not 2 to 5 characters with different names."""
        if cast and not 2 <= len({member.name.casefold() for member in cast}) == len(cast) <= 5:
            raise ValueError("a cast is 2 to 5 characters with different names")
        return cast

    @model_validator(mode="after")
    def _dense_enough(self) -> Self:
        """Refuse combinations of `density`, `options` and `planner` that cannot all be met."""
        if self.density == "full" and self.options and self.options < 4:
            raise ValueError("full density needs 4 or 5 options a scene; raise `options` or leave it out")
        if self.planner == "writer" and (self.outline or self.shape or self.options or self.density == "full"):
            raise ValueError(
                "only the compiler can hold to `outline`, `shape`, `options` or full density; leave out `planner`"
            )
        return self

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        """Refuse a prompt template that uses a `{name}` which has no value."""
        for step, own in PLACEHOLDERS.items():
            known = own | self.column_names
            if unknown := set(PLACEHOLDER.findall(getattr(self.prompts, step) or "")) - known:
                offered = ", ".join(f"{{{name}}}" for name in sorted(known))
                raise ValueError(f"prompts.{step} has no {{{min(unknown)}}}; it may use {offered}")
        return self

    @property
    def column_names(self) -> set[str]:
        """The further names that every prompt template may use, which come from a premise sheet."""
        return set()

    @property
    def fewest_encounters(self) -> int:
        """The fewest encounters that a story with this brief can have."""
        return fewest_encounters(self.outline, self.density)

    def asked(self) -> dict[str, Any]:
        """Return the fields of a config that every world of the batch shares."""
        return {
            "cast": tuple(member.member for member in self.cast),
            "premise": self.premise or None,
            "outline": self.outline,
            **self.style.model_dump(),
            "language": self.language,
            "density": None if self.density == "light" else self.density,
            "options": self.options,
            "shape": self.shape,
            "planner": self.planner,
            "prompts": tuple((step, text) for step, text in self.prompts.model_dump().items() if text),
        }
