"""What the forecasting commands share."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from branchwork.output import print_text

FILE = click.Path(path_type=Path)
notes_option = click.option("--notes", type=FILE, help="A folder of dated notes. None from after the date is read.")
adapter_option = click.option(
    "--adapter", default="baseline", help="BATCH/sft, BATCH/grpo, BATCH/baseline or an adapter's folder."
)
_MOST_REMARKS = 20


def print_remarks(remarks: Sequence[str]) -> None:
    """Print the first twenty remarks to standard error, and say how many more there are."""
    with redirect_stdout(sys.stderr):
        for said in remarks[:_MOST_REMARKS]:
            print_text(f"{said}.")
        if more := len(remarks[_MOST_REMARKS:]):
            print_text(f"And {more} more, which `branchwork forecast check` lists.")
