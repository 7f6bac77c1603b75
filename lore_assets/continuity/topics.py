"""English words by which two sentences are known to speak of the same matter, though they share no word."""

from branchwork_resources.text import stem, words

_MATTERS = {
    "#colour": """amber auburn black blond blonde blue brown chestnut crimson dark fair ginger golden gray green grey
        hazel pink purple red scarlet violet white yellow""",
    "#material": """brass bronze brick copper glass gold golden iron leather marble oak silk silver steel stone tin
        wooden""",
    "#number": """single two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred""",
    "#side": "left right north south east west",
    "@hair": "hair haired curls braid braids locks bald",
    "@beard": "beard bearded beardless shaven moustache whiskers",
    "@age": "age aged old young elderly youth birthday older younger elder eldest oldest youngest",
    "@build": "tall short thin fat stout plump slender lean slim bony huge tiny giant",
    "@marriage": "married marry marriage unmarried wife husband widow widower bachelor spinster wedding",
    "@siblings": "brother sister sibling twin",
    "@children": "son daughter child children childless",
    "@parents": "mother father parents orphan",
    "@origin": "born native birthplace",
    "@home": "lived live home dwelt resided",
    "@means": "rich poor wealthy penniless fortune poverty",
    "@sight": "blind sight",
}
QUALITIES = {topic for topic in _MATTERS if topic[0] == "#"}
_TOPICS: dict[str, set[str]] = {}
for _topic, _members in _MATTERS.items():
    for _member in _members.split():
        _TOPICS.setdefault(stem(_member), set()).add(_topic)

_IDLE = """ask began begin come came cry cried found get got go gone good great know knew known like little look made
    make moment remark reply replied said say see seem saw seen take tell think thought thing time told took turn way
    went mr mrs miss sir"""
IDLE = frozenset(map(stem, _IDLE.split()))
"""Stems that are too common to show that two sentences have a matter in common."""


def topics_of(text: str) -> set[str]:
    """A topic with `@` is a matter in itself. One with `#` is a quality, which needs a thing to belong to."""
    found = words(text)
    numbers = {"#number"} if any(word.isdigit() for word in found) else set()
    return numbers.union(*(_TOPICS.get(stem(word), ()) for word in found))


def members(topic: str) -> list[str]:
    return _MATTERS[topic].split()
