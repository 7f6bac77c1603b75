"""Builds the pointers and operators of scripts, and reads and writes the scripts that hold a passage's text."""

from typing import Any

from sweepweave_assets.storyworld.model import Document
from sweepweave_assets.storyworld.vocabulary import operator_of


def pointer(kind: str, **fields: Any) -> Document:
    """Return the JSON of a script's pointer of this kind, such as a constant or a character's value."""
    return {"script_element_type": "Pointer", "pointer_type": kind, **fields}


def operator(kind: str, *operands: Any, subtype: str | None = None) -> Document:
    """Return the JSON of a script's operator of this kind, applied to these operands."""
    named = {"operator_subtype": subtype} if subtype else {}
    return {"script_element_type": "Operator", "operator_type": kind, **named, "operands": list(operands)}


def text_script(text: str) -> Document:
    """Return the SweepWeave script for a constant text."""
    return pointer("String Constant", value=text)


def text_of(node: Any) -> str:
    """Return the words of a text script. Text that depends on conditions gives its last wording, the fallback."""
    if isinstance(node, dict):
        parts = node.get("operands")
        if not isinstance(parts, list):
            return text_of(node.get("value"))
        if operator_of(node) == "if":
            return text_of(parts[-1:])
        return "".join(map(text_of, parts))
    if isinstance(node, list):
        return "\n\n".join(map(text_of, node))
    return node if isinstance(node, str) else ""


def is_fixed(node: Any) -> bool:
    """Return whether a text script has only one wording, so that `text_of` loses nothing of it."""
    if isinstance(node, dict):
        if not isinstance(node.get("operands"), list):
            return isinstance(node.get("value"), str)
        return operator_of(node) != "if" and is_fixed(node["operands"])
    return all(map(is_fixed, node)) if isinstance(node, list) else node is None or isinstance(node, str)
