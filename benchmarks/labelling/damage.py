"""Ways to spoil a sound world that leave every sentence fluent. Each takes two worlds' texts and returns a new one."""

import json

from sweepweave_assets.storyworld.model import Document


def _parts(encounters: list[Document]) -> list[list[Document]]:
    options = [option for encounter in encounters for option in encounter["options"]]
    return [encounters, options, [reaction for option in options for reaction in option["reactions"]]]


def _copy_texts(sources: list[Document], targets: list[Document]) -> None:
    texts = [part["text_script"] for part in sources]
    for number, part in enumerate(targets):
        part["text_script"] = texts[number % len(texts)]


def patchwork(text: str, other: str) -> str:
    """Take every second encounter, with its options and reactions, from another story."""
    world = json.loads(text)
    for theirs, ours in zip(*(_parts(w["encounters"][1::2]) for w in (json.loads(other), world)), strict=True):
        _copy_texts(theirs, ours)
    return json.dumps(world)


def scattered_reactions(text: str, _other: str) -> str:
    """Give every option the reaction of an option three places further on."""
    world = json.loads(text)
    reactions = _parts(world["encounters"])[2]
    _copy_texts(reactions[3:] + reactions[:3], reactions)
    return json.dumps(world)
