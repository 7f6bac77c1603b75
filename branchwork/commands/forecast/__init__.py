"""`branchwork forecast`: answer questions, check cases, train forecasters, grow probability trees and score them."""

import click

from branchwork.commands.forecast.cases import check, run
from branchwork.commands.forecast.questions import ask, resolve
from branchwork.commands.forecast.trees import match, score, tree


@click.group(commands=[ask, resolve, check, run, tree, score, match])
def command() -> None:
    """Forecast questions, and train, grow and score probability trees of what happens next."""
