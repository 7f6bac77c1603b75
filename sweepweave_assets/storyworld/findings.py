"""The messages for everything that the real engine refuses, drops or misreads, and a collector of them."""

import json
from collections import defaultdict
from typing import Any

from sweepweave_assets.storyworld.model import Problem

# The engine does not load the file whole.
_LOST = {
    "old_project": "This project has the layout of an editor before 0.0.34, which must be converted to be played",
    "export": "This is the data of an exported page, which the editor cannot open as a project",
    "no_version": "The engine refuses a file that has no sweepweave_version",
    "version": "The engine reads this layout only when sweepweave_version is 0.1.3 to 0.1.9, and it is {}",
    "load_error": "Loading fails at {} without {}",
    "discarded": "The engine discards {} without {}",
    "next_load_error": "Once their options are kept, loading will fail at reactions without {}",
    "malformed": "The engine cannot read {}",
    "reserved_id": "The browser player keeps the encounter IDs wild and end for itself",
    "no_reactions": "An option with no reactions crashes the browser player",
    "effect_type": "The engine discards effects of type {}, which it does not have",
    "effect_target": "The engine discards effects aimed at a character or spool that is missing or discarded",
    "bare_value": "The engine discards a bare {} where it needs a script",
    "element_type": "The engine discards script elements of type {}, which it does not have",
    "pointer_type": "The engine discards {} pointers, which it does not have",
    "operator_type": "The engine discards the operator {}, which it does not have",
    "incomplete": "The engine discards a {} without a usable {}",
    "unknown_target": "The engine discards pointers to {} that is missing or discarded",
    "operand_count": "The engine discards or pads {} when it has the wrong number of operands",
    "comparator": "The engine reads the comparator {} as GT, {}",
    "connective": "The engine has no Boolean Comparator of subtype {}",
    "wrong_type": "The engine gets a {} value where it needs a {} one",
    "undeclared": "The browser player reads NaN for a property that is not declared for the character",
    "short_keyring": "The browser player reads NaN where a keyring stops short of a number",
    "concatenate": "The browser player has no Concatenate, and the editor cannot save it",
}
# It loads, but plays otherwise than written, or otherwise in the editor than in the browser.
_MISPLAYED = {
    "display_mode": "The browser player freezes after the first choice, because display_mode is {}, not 0 or 1",
    "no_value": "{} has no value in the browser player, which shuts the gate, skips the effect or misranks the rivals",
    "equals": "Equals is always true in the editor's player",
    "clamped": "The engine clamps constants to between -0.99 and 0.99",
    "missing_value": "The browser player reads 0 and writes nothing where a character has no starting value",
    "long_keyring": "The editor's player cannot read a keyring that does not match its property's depth",
    "number_as_gate": "A number stands in for true or false, and the browser player counts any but 0 as true",
    "negated_spool": "The editor's player ignores negated in a Spool Status Pointer",
    "set_coefficient": "The browser player multiplies an effect by the coefficient in Set, and the editor's does not",
    "duplicate_id": "The engine looks up {} by ID across the world, and finds only one of those that share it",
}
_NOTES = {
    "listed_only": "The engine ignores a spool's own list, and these do not name the spool in connected_spools",
    "unknown_spool": "The engine ignores a connected spool that is missing or discarded",
    "dangling": "A consequence_id names no encounter, so the spools choose what comes next",
    "dormant_spool": "No effect switches on these spools, and they hold encounters that nothing else leads to",
    "additive_nudge": "Nudge is read as x + d, as the community's balancing script computes it",
    "earliest_turn": "The engine ignores earliest_turn",
    "unused_value": "The engine drops a starting value whose property is not declared for the character",
}
_MOST_OF_A_KIND = 12

Place = tuple[Any, ...]


def quoted(value: Any) -> str:
    """Return a value as JSON, cut short enough for a message."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:59]}…"


def named(place: Place) -> str:
    """Describe a place in a file for a message, as in `option pay (visibility_script)`."""
    kind, name, *parts = place
    return f"{kind} {str(name)[:80]}" + (f" ({', '.join(parts)})" if parts else "")


class Findings:
    """Collects a file's problems, with one message for each kind and each of its first few variants."""

    def __init__(self) -> None:
        self._found: dict[str, dict[tuple[str, ...], dict[str, None]]] = defaultdict(dict)

    def add(self, kind: str, place: Place | None, *details: str) -> None:
        """Record a problem of this kind at a place. `details` fill in the kind's message."""
        variants = self._found[kind]
        if details not in variants and len(variants) >= _MOST_OF_A_KIND:
            details = ("…",) * len(details)
        places = variants.setdefault(details, {})
        if place:
            places[named(place)] = None

    def _of(self, kinds: dict[str, str]) -> tuple[Problem, ...]:
        """Return the recorded problems of these kinds."""
        return tuple(
            Problem(kind, message.format(*details), tuple(places), lost=kind in _LOST)
            for kind, message in kinds.items()
            for details, places in self._found.get(kind, {}).items()
        )

    @property
    def problems(self) -> tuple[Problem, ...]:
        """The problems that make the engine lose or misplay something, the losses first."""
        return self._of(_LOST) + self._of(_MISPLAYED)

    @property
    def notes(self) -> tuple[Problem, ...]:
        """The things that the engine ignores without harm."""
        return self._of(_NOTES)
