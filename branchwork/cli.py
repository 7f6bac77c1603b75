"""The `branchwork` command. Each subcommand is a module of `branchwork.commands`, imported when it is used."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click

from branchwork import commands
from branchwork_resources.errors import BranchworkError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        """Run a subcommand, and turn expected failures, such as a full disk or an unusable file, into short errors."""
        try:
            return super().invoke(ctx)
        except BranchworkError as error:
            raise click.ClickException(str(error)) from None
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            from branchwork_resources.disk import full_disk_message

            if sentence := full_disk_message(str(error)):
                raise click.ClickException(sentence) from None
            if isinstance(error, OSError) and error.filename is not None:
                raise click.ClickException(f"Cannot use {error.filename}: {error.strerror}.") from None
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="branchwork")
def main() -> None:
    """Write, play, score and train on branching narratives."""
    # Python would search all of Dagster's objects for cycles as it exits, which takes longer than most commands.
    atexit.register(gc.freeze)
