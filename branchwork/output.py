"""What commands print."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False, default=str))


def print_text(text: str = "") -> None:
    """Print text that may come from a user or a model, less the control codes that a terminal would obey."""
    click.echo(_CONTROL.sub("", text))


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Format rows as the lines of a table. The first `text_columns` are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if place < text_columns else ">" for place in range(len(widths))]
    return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]
