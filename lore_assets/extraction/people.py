"""Compare people's names, to tell whether one could be short for another."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, product
from typing import Literal

from nicknames import NickNamer

from lore_assets.extraction import lexicon
from lore_assets.mentions import Key, name_key

Sex = Literal["female", "male"]

ABBREVIATIONS = {
    "mr": "mr", "mrs": "mrs", "ms": "ms", "st": "saint", "mt": "mount", "dr": "doctor", "prof": "professor",
    "capt": "captain", "col": "colonel", "gen": "general", "lt": "lieutenant", "sgt": "sergeant", "rev": "reverend",
}  # fmt: skip
_OFFICERS = ("admiral", "captain", "colonel", "commander", "general", "lieutenant", "major", "sergeant")
_EXCLUSIVE = {
    ("mrs", "miss"),
    ("lady", "miss"),
    ("mr", "master"),
    ("king", "prince"),
    ("queen", "princess"),
    *combinations(_OFFICERS, 2),
    *product(["mr"], ("admiral", "captain", "colonel", "general", "major")),
    *product(("mrs", "miss", "lady"), (*_OFFICERS, "doctor", "judge", "professor", "reverend")),
}
"""Pairs of titles that usually mean two people of one family, as `Dr. Grant` and `Mrs. Grant` are."""


@dataclass(frozen=True)
class PersonName:
    """A name in parts. In `Sir John of Kent`, `titles` has `sir`, `words` has `john` and `realm` has `kent`."""

    titles: frozenset[str]
    words: Key
    realm: Key

    @property
    def sex(self) -> Sex | None:
        """The sex that the title indicates, or else the given name of a full name."""
        if self.titles & lexicon.WOMENS_TITLES:
            return "female"
        if self.titles & lexicon.MENS_TITLES:
            return "male"
        return sex_of(self.words[0]) if self.words[1:] else None

    def shortens(self, fuller: "PersonName") -> bool:
        """Return whether this could be short for a name. `Captain Voss` could be `Mara Voss`; `Mr. Voss` could not."""
        if self.realm and fuller.realm and self.realm != fuller.realm:
            return False
        if not self.titles and len(self.words) == 1 and self.words[0] in fuller.titles - lexicon.HONORIFICS:
            return True
        remaining = iter(fuller.words)
        if not all(any(_is_same_or_short_for(word, other) for other in remaining) for word in self.words):
            return False
        # `John` alone is not Mrs. John Dashwood.
        sex = self.sex or (sex_of(self.words[0]) if fuller.words[1:] and self.words[0] != fuller.words[-1] else None)
        return (not sex or fuller.sex in (None, sex)) and not self.excludes(fuller)

    def excludes(self, other: "PersonName") -> bool:
        """Return whether the titles point to two people, as `Mr.` and `Mrs.` do, and `Mrs.` and `Miss`."""
        if self.titles and other.titles and self.sex and other.sex and self.sex != other.sex:
            return True
        differing = product(self.titles - other.titles, other.titles - self.titles)
        return any((mine, theirs) in _EXCLUSIVE or (theirs, mine) in _EXCLUSIVE for mine, theirs in differing)


@lru_cache(50_000)
def parse(name: str) -> PersonName:
    """Split a person's name into its parts. A name that is only a title, such as `Queen`, counts as a word."""
    key = name_key(name)
    cut = key.index("of", 1) if "of" in key[1:] else len(key)
    words, titles = key[:cut], set()
    while words[1:] and (title := ABBREVIATIONS.get(words[0], words[0])) in lexicon.TITLES:
        words = words[1:]
        titles.add(title)
    return PersonName(frozenset(titles), words, key[cut + 1 :])


def sex_of(given_name: str) -> Sex | None:
    """Return the sex that a given name usually indicates, or None if it is unknown or given to both."""
    return _given_names().get(given_name.casefold())


def full_forms(word: str) -> set[str]:
    """Return the longer given names, with the same initial, of which a word is a pet form: `thomas` for `tommy`."""
    return {full for full in _nicknames().canonicals_of(word) if full[0] == word[0] and len(full) > len(word)}


def _is_same_or_short_for(word: str, other: str) -> bool:
    return word == other or (len(word) == 1 and other.startswith(word)) or other in full_forms(word)


@cache
def _given_names() -> dict[str, Sex]:
    """Return the given names that are used for one sex only. Where Faker's two lists differ, the shorter wins."""
    from faker.providers.person import en, en_US

    known: dict[str, Sex] = {}
    for source in (en.Provider, en_US.Provider):
        female, male = set(source.first_names_female), set(source.first_names_male)
        known |= {name.casefold(): "female" if name in female else "male" for name in female ^ male}
    return known


_nicknames = cache(NickNamer)
