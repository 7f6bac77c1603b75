"""Text scripts."""

from typing import Any

from sweepweave_assets.storyworld.model import Document
from sweepweave_assets.storyworld.vocabulary import operator_of


def text_script(text: str) -> Document:
    return {"script_element_type": "Pointer", "pointer_type": "String Constant", "value": text}


def text_of(node: Any) -> str:
    """The words of a text script. Text that depends on a condition gives what it says when none holds."""
    if isinstance(node, dict):
        parts = node.get("operands")
        if not isinstance(parts, list):
            return text_of(node.get("value"))
        if operator_of(node) == "if":
            return text_of(parts[-1]) if len(parts) % 2 else ""
        return "".join(map(text_of, parts))
    if isinstance(node, list):
        return "\n\n".join(map(text_of, node))
    return node if isinstance(node, str) else ""
