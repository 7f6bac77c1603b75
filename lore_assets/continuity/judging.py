"""Which earlier claim, if any, a new claim contradicts.

An entailment model calls any two different events a contradiction, since it takes them to be one moment. So it is asked
only about what lasts: how someone or something is, who is dead, and who has a thing.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from branchwork_resources.text import stem
from lore_assets import prose
from lore_assets.continuity.claims import NARRATOR, Claim, is_same
from lore_assets.continuity.topics import members
from lore_assets.extraction import lexicon
from lore_assets.inference import entailments

CONTRADICTS = 0.9
ENTAILS = 0.7
COMPARED = 3
"""A claim is compared with this many of the facts that have most in common with it, the shortest first."""

_DEATH = "died dead death killed murdered drowned slain hanged executed buried funeral corpse grave perished"
_DEAD = regex.compile(rf"\b(?:{'|'.join(_DEATH.split())}|body|ghost)\b")
_VERBS = "|".join(sorted((lexicon.IRREGULAR_VERBS | lexicon.SPEECH) - {"had", "has", "is", "was", "lay", "left"}))
_LASTING = regex.compile(
    r"\b(?:never|always|born|owned|lived|wore|named|called|belonged|hat(?:ed|ing)|loved|could(?: not| neither|n['’]t)"
    r"|(?:is|are|am|was|were|been)(?! (?:not |just |still |now |all )?\w+ing\b)"
    r"|ha(?:d|s|ve) (?:an?|no|not a|one|two|three|four|five|six|only))\b"
    r"|^(?:[\w.’'-]+ ){0,2}[\w’'-]+, (?:an?|the) "
)
"""The last is a description that follows its subject: `Mara, a tall woman, came in`."""
_NEVER = regex.compile(r"\b(?:never|neither|could(?: not|n['’]t))\b")
_CHANGE = regex.compile(
    r"\b(?:no longer|any ?more|became|become|grew|grown|dyed|painted|shaved off|turned (?:into|grey|gray|white)|changed"
    r"|by now|years later)\b"
)
_PASSING = regex.compile(
    r"\b(?:gave|given|handed|passed|lent|sold|stole|stolen|snatched|dropped|threw|lost|found|picked|returned|left)\b"
)
_ITEMS = "|".join(sorted(noun for noun, kind in lexicon.NOUNS.items() if kind == "item"))
_THING = regex.compile(rf"(?:\b(?i:the|an?|his|her)|[’']s) (?:(\p{{Ll}}+) )??(?:\p{{Ll}}+ )??({_ITEMS})\b(?![’']s)")
_BESIDE = r"\b(?i:above|before|behind|below|beneath|beside|near|opposite|next to|in front of) "
_SPEAKS = "|".join(sorted(lexicon.SPEECH))


class Fact(NamedTuple):
    claim: Claim
    line_id: int
    line_number: int


Search = Callable[[Sequence[str], Sequence[str], bool], list[Fact]]
"""The claims, in story order, of the earlier lines that have one of the names (if any) and one of the words.

With the flag, the latest such lines are taken, and otherwise those that match best.
"""


def contradicted(claim: Claim, search: Search) -> Iterator[tuple[Fact, bool]]:
    """Each fact that the claim goes against, and whether that is a death."""
    yield from ((fact, True) for fact in _deaths(claim, search))
    yield from ((fact, False) for fact in _holders(claim, search))
    yield from ((fact, False) for fact in _states(claim, search))


def _entails(claim: Claim, statement: str) -> bool:
    return entailments([(claim.text, statement)])[0].entailment >= ENTAILS


def _deaths(claim: Claim, search: Search) -> Iterator[Fact]:
    for person in claim.persons:
        if _acts(claim, person):
            for fact in search([person], _DEATH.split(), False):
                named = (name for name in fact.claim.persons if is_same(name, person) and _DEAD.search(fact.claim.text))
                if any(_entails(fact.claim, f"{name} is dead") for name in named):
                    yield fact
                    break


def _acts(claim: Claim, person: str) -> bool:
    """Whether the person is doing something now, by the narrator's word, or is said to be alive."""
    name = regex.escape(person)
    if regex.search(rf"{name} (?:is|was) (?:still |very much )?alive\b", claim.text):
        return True
    doing = rf"{name}(?:, [^,]+,)? (?:\w+ly )?(?:{_VERBS}|\w+ed|was \w+ing|\w{{3,}}s)\b"
    doing += rf"|\b(?i:{_SPEAKS}) (?:the )?{name}"
    remembered = regex.search(r"\b(?:remember|recall|used to|once|ago|when)", claim.text, regex.IGNORECASE)
    return claim.narrated and bool(regex.search(doing, claim.text)) and not (_DEAD.search(claim.text) or remembered)


def _holders(claim: Claim, search: Search) -> Iterator[Fact]:
    """The last word on who has a thing, if that is someone else and nothing says that it changed hands."""
    if not claim.persons or _PASSING.search(claim.text):
        return
    for quality, thing in _THING.findall(claim.text):
        if not regex.search(rf"\bthe (?:\w+ ){{0,2}}{thing}\b", claim.text, regex.IGNORECASE):
            continue
        about = [fact for fact in search([], [thing], True) if _is_about(fact.claim, quality, thing)]
        for fact in reversed(about[-4:]):
            if holder := _holder(fact.claim, thing):
                if not any(is_same(holder, person) for person in claim.persons) and _holder(claim, thing):
                    yield fact
                return
            if _PASSING.search(fact.claim.text):
                return


def _is_about(claim: Claim, quality: str, thing: str) -> bool:
    """The iron key is not the brass key."""
    qualities = [theirs for theirs, noun in _THING.findall(claim.text) if noun == thing]
    return any(not (quality and theirs) or quality == theirs or "only" in (quality, theirs) for theirs in qualities)


def _holder(claim: Claim, thing: str) -> str | None:
    for person in claim.persons:
        if regex.search(
            rf"\b(?:to {regex.escape(person)}|(?:gave|handed|passed|lent) {regex.escape(person)})", claim.text
        ) and _PASSING.search(claim.text):
            return person
    # The entailment model gives a thing to whoever it lies beside.
    persons = [person for person in claim.persons if not regex.search(_BESIDE + regex.escape(person), claim.text)]
    verdicts = entailments([(claim.text, f"{person} has the {thing}") for person in persons])
    best = max(zip((verdict.entailment for verdict in verdicts), persons, strict=True), default=(0, None))
    return best[1] if best[0] >= ENTAILS else None


def _states(claim: Claim, search: Search) -> Iterator[Fact]:
    if _CHANGE.search(claim.text):
        return
    words = [word for word in prose.content_words(claim.rest) if stem(word) in claim.stems]
    words += [word for topic in sorted(claim.topics) if topic[0] == "@" for word in members(topic)]
    named = [name for name in claim.names if name != NARRATOR]
    found = search([], words, False) + (search(named, words, False) if named else [])
    found += search(named[:1], named[1:], False) if named[1:] else []
    ranked = sorted(
        ((_closeness(claim, fact.claim), fact.line_number, fact) for fact in set(found)),
        key=lambda row: (row[0], -len(row[2].claim.text), row[1], row[2].claim.text),
    )
    facts = [fact for closeness, _, fact in reversed(ranked) if closeness]
    for fact in facts[:COMPARED]:
        overtaken = any(later.line_number > fact.line_number and _CHANGE.search(later.claim.text) for later in facts)
        if not overtaken and _contradicts(fact.claim, claim):
            yield fact
            return


def _closeness(claim: Claim, fact: Claim) -> int:
    """How much two claims have in common, or 0 if they are not both about one lasting matter."""
    names, stems, topics = claim.shared_names(fact), claim.stems & fact.stems, claim.topics & fact.topics
    if claim.persons and fact.persons and not names:
        return 0
    matters = {topic for topic in topics if topic[0] == "@"}
    lasting = bool(_LASTING.search(claim.text)) + bool(_LASTING.search(fact.text))
    qualified = bool(claim.qualified & fact.qualified)
    requalified = any(thing in fact.stems for thing, _ in claim.qualified)
    signs: list[object]
    if names:
        signs = [
            qualified,
            requalified,
            lasting and (matters or len(stems) >= 2),
            lasting == 2 and (stems or names[1:]),
            stems and claim.narrated and _NEVER.search(fact.text) and claim.text.startswith(names[0][0]),
        ]
    else:
        signs = [qualified and (lasting or len(stems) >= 2), lasting and len(stems) + lasting >= 4]
    return 2 * len(names) + len(stems) + len(matters) + 3 * qualified if any(signs) else 0


def _contradicts(fact: Claim, claim: Claim) -> bool:
    premise = fact.text
    for mine, theirs in claim.shared_names(fact):
        premise = premise.replace(theirs, mine)
    return all(
        entailments([pair])[0].contradiction >= CONTRADICTS for pair in ((premise, claim.text), (claim.text, premise))
    )
