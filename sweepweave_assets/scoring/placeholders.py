"""Recognises text that stands where prose should be, such as "Option 2" or a template's slot."""

import re

_PART = r"(?:scene|encounter|option|choice|reaction|response|ending|page|node|passage)"
# The whole passage is a label such as "Scene 3 text" or "e4", or it opens as an assistant's answer does.
_LABEL = re.compile(
    rf"\W*(?:this is |choose |you (?:chose|choose|pick) )?(?:the |an? )?(?:(?:text|description) (?:for|of) )?"
    rf"(?:{_PART}|text|placeholder|untitled|test)(?: (?:text|description))?(?:[ _#-]?(?:\d[\w.-]*|[a-e]))?"
    rf"(?: (?:text|description|(?:of|for|in|to) {_PART} \d+))?\W*$|[a-z]{{1,3}}[_-]?\d[\w.-]*$"
    r"|(?:(?:sure|certainly)[,!] )?here(?:'s| is) (?:the|an?|your) (?:\w+ )?(?:scene|ending)\b",
    re.I,
)
_MARKS = ("TODO", "TBD", "FIXME", "XXX")
_PHRASES = (
    "lorem ipsum",
    "dolor sit amet",
    "an ai language model",
    *(f"{sort} {thing}" for sort in ("placeholder", "sample", "dummy", "filler") for thing in ("text", "prose")),
)
_BLANK = rf"[\[<](?:your |character |player )?(?:name|text|character|{_PART})\W?\d*[\]>]"
# Each pattern is slow, so it is tried only on a text that holds the cue before it.
_SLOTS = [
    (cue, re.compile(pattern, re.I))
    for cue, pattern in (
        (" here", rf"\b(?:text|description|prose|{_PART}) (?:goes here|here\W*$)"),
        ("_", r"\b(?:page|enc|opt|rxn|scene|char)_\w"),
        ("{", r"\{\s?\w+\s?\}"),
        *((bracket, r"[\[<(](?:insert|placeholder|describe)\b") for bracket in "[<("),
        *((bracket, _BLANK) for bracket in "[<"),
    )
]


def is_placeholder(text: str) -> bool:
    """Return whether a text is a label, has an unfilled slot or a TODO, or opens as a chat assistant's reply does."""
    lowered = text.lower()
    return (
        bool(_LABEL.match(text))
        or any(mark in text for mark in _MARKS)
        or any(phrase in lowered for phrase in _PHRASES)
        or any(cue in lowered and pattern.search(text) for cue, pattern in _SLOTS)
    )
