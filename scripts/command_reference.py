"""Prints docs/commands.md from the commands' own help: `python scripts/command_reference.py > docs/commands.md`."""

from collections.abc import Iterator

import click

from branchwork.cli import main

HEAD = """\
# Commands

This page is made from `branchwork --help` by `scripts/command_reference.py`. With `--json`, a command prints only JSON
on standard output, one object a line. Progress goes to standard error, and a failure has a non-zero exit status.
"""


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    """Yield a Markdown section with the help of a command, or of each command in a group."""
    if not isinstance(command, click.Group):
        name = context.command_path.removeprefix("branchwork ")
        yield f"## {name}\n\n```text\n{command.get_help(context)}\n```\n"
        return
    for name in command.list_commands(context):
        if (child := command.get_command(context, name)) and not child.hidden:
            yield from sections(child, click.Context(child, context, name))


def page() -> str:
    """Return the whole text of docs/commands.md."""
    root = click.Context(main, info_name="branchwork", terminal_width=110, help_option_names=[])
    return "\n".join([HEAD, *sections(main, root)])


if __name__ == "__main__":
    print(page(), end="")
