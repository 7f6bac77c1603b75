"""Builds the pages. Each is one file, whose security policy lets it fetch nothing and run only its own script."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from branchwork_resources.digest import digest
from branchwork_resources.web import templates
from sweepweave_assets.publishing.report.exhibit import Exhibit
from sweepweave_assets.publishing.report.playable import playable
from sweepweave_assets.storyworld import World
from sweepweave_assets.storyworld.wording import readable

TEMPLATES = Path(__file__).with_name("templates")
CARD_SCRIPTS = ("player.js", "dom.js", "graph.js", "story.js", "script.js", "card.js")


def joined(*names: str) -> str:
    """Return the text of these files from the templates folder, one after another."""
    return "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)


def compact_json(value: Any) -> str:
    """Return a value as JSON with no spaces, to embed in a page."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _filled(template: str, script: str, **context: Any) -> str:
    """Render a template with its script, and with the hash by which the page's security policy allows it."""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _environment().get_template(template).render(script=Markup(script), script_hash=script_hash, **context)


def _code_spans(message: str) -> Markup:
    """Return a message as HTML, with whatever is between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cache
def _environment() -> jinja2.Environment:
    """Return the Jinja environment for the pages' templates."""
    environment = templates(TEMPLATES)
    environment.policies |= {"json.dumps_function": compact_json, "json.dumps_kwargs": {}}
    environment.filters |= {"whole": "{:,}".format, "percent": "{:.0%}".format, "code_spans": _code_spans}
    return environment


def render(template: str, exhibits: Sequence[Exhibit], **context: Any) -> str:
    """Return the HTML of a page that shows these worlds' cards, from the named template."""
    return _filled(template, joined(*CARD_SCRIPTS, "shelf.js"), exhibits=list(map(vars, exhibits)), **context)


def world_page(exhibit: Exhibit) -> str:
    """Return the HTML of a page that shows one world's card."""
    return render("page.html", [exhibit], title=exhibit.title)


def player_page(world: World) -> str:
    """Return the HTML of a page on which a player can play a world, with no scores or workings.

    It leaves out titles that are only IDs, and another author's `about`, which may give away the ending.
    """
    # A browser keeps the saved game under `key`, which an edit to a passage does not change. Pages that 0.2.0 exported
    # kept it under `former_key`.
    keys = {"key": digest(world.document.get("IFID"), world.title, world.about), "former_key": digest(world.document)}
    story: dict[str, Any] = playable(world) | keys
    for shown in story["encounters"]:
        shown["title"] = "" if shown["title"] == shown["id"] else shown["title"]
    return _filled(
        "reading.html",
        joined("player.js", "dom.js", "reading.js"),
        story=story,
        title=world.title or "Untitled",
        author=world.author,
        about=readable(world.about) if world.author == "Branchwork" else "",
        language=world.document.get("language", "en"),
    )
