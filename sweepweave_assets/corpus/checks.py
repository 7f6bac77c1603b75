"""Users' own checks on a world: banned words, and Python functions that give a reason to reject it."""

import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path

from branchwork_resources import text
from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import EnvironmentSettings
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.storyworld import World

Check = Callable[[World], str | None]


class CheckSettings(EnvironmentSettings):
    checks_folder: Path | None = None


def load_checks(tables: Tables, rules: Acceptance) -> list[tuple[str, Check]]:
    """Load a batch's banned words and user-written checks as functions, each with the name of its rejection.

    This runs the Python files that define the checks.
    """
    banned: list[tuple[str, Check]] = [("banned words", partial(_banned, rules.banned_words))]
    return banned * bool(rules.banned_words) + [(f"check {name}", _load(tables, name)) for name in rules.checks]


def check_file(tables: Tables, reference: str) -> Path:
    """Return the path of a user's check, and raise an error unless it is in the folder of checks.

    Anyone who can write to the inbox can name a check, so code runs only from the folder that the settings allow.
    """
    home = tables.home
    folder = (CheckSettings().checks_folder or home / "checks").expanduser().resolve()
    path = (folder / reference.rpartition(":")[0]).resolve()
    if not path.is_relative_to(folder) or path.is_relative_to((home / "inbox").resolve()) or not path.is_file():
        raise BranchworkError(
            f"The check {reference} is not in {folder}, the one folder from which checks may run; "
            "put its file there, or set BRANCHWORK_CHECKS_FOLDER to a folder outside the inbox."
        )
    return path


def _load(tables: Tables, reference: str) -> Check:
    """Load one user-written check, wrapped so that a crash or a wrong result becomes a clear error."""
    path, name = check_file(tables, reference), reference.rpartition(":")[2]
    try:
        function = runpy.run_path(str(path)).get(name)
    except (Exception, SystemExit) as error:
        raise BranchworkError(f"The check {reference} cannot be loaded ({error!r}); mend {path}.") from error
    if not callable(function):
        raise BranchworkError(f"{path} has no function {name}; name one that it defines.")

    def check(world: World) -> str | None:
        """Run the user's check, and return its reason to reject the world, or None. Fail if the check misbehaves."""
        try:
            reason = function(world)
        except (Exception, SystemExit) as error:
            raise BranchworkError(f"The check {reference} failed on {world.title!r} ({error!r}); mend it.") from error
        if reason is not None and not isinstance(reason, str):
            raise BranchworkError(f"The check {reference} returned {reason!r:.40}; return a reason, or None to accept.")
        return reason

    return check


def _banned(banned: tuple[str, ...], world: World) -> str | None:
    """Return a reason to reject a world if a banned word is anywhere that a player could see it.

    Whole words and phrases match, in any case or inflection.
    """
    places = [("the title", world.title), ("the description", world.about)]
    places += [("the cast", character.name) for character in world.characters]
    places += [(encounter.id, encounter.title) for encounter in world.encounters]
    places += [(part.id, part.text) for parts in (world.encounters, world.options, world.reactions) for part in parts]
    wanted = {f" {' '.join(text.stems(word))} ": word for word in banned if text.words(word)}
    signs = [word for word in banned if not text.words(word)]
    for place, prose in places:
        stems = f" {' '.join(text.stems(plain(prose)))} "
        if found := [word for key, word in wanted.items() if key in stems] + [sign for sign in signs if sign in prose]:
            return f'It has the banned "{found[0]}" in {place}.'
    return None
