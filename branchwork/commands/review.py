"""`branchwork review`"""

import textwrap
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError

if TYPE_CHECKING:
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.review.stored import StoredWorld


@click.command("review")
@click.argument("world_ids", metavar="WORLD_ID...", nargs=-1)
@click.option("--accept", is_flag=True, help="Keep it in the corpus, whatever its score.")
@click.option("--reject", is_flag=True, help="Keep it out of the corpus.")
@click.option(
    "--rewrite",
    is_flag=False,
    flag_value="",
    metavar="[NOTE]",
    help="Have the model rewrite the --passage, or else every passage.",
)
@click.option("--edit", metavar="TEXT", help="Put these words in the --passage.")
@click.option("--undo", is_flag=True, help="Take back the latest decision or change.")
@click.option("--passage", metavar="NAME", help="Such as scene:dock. Without an action, the command lists them.")
@click.option("--note", help="Why; for --rewrite, what the model should do.")
@click.option("--model", help="The model that rewrites, if not the usual one.")
@click.option("--apply", is_flag=True, help="With no world: update every corpus and index that is behind its reviews.")
@json_option
def command(
    world_ids: tuple[str, ...], passage: str | None, note: str | None, model: str | None, as_json: bool, **flags: Any
) -> None:
    """Accept, reject, edit or rewrite worlds. Their scores, the corpus and the index follow.

    With no action it shows each world's passages and flaws, and with no world how often the scorer agreed with you.
    `branchwork serve` has a page for the same.
    """
    asked = [name for name, value in flags.items() if value not in (None, False)]
    if len(asked) > 1:
        raise BranchworkError(f"--{asked[0]} and --{asked[1]} are two actions; give one at a time.")
    action = asked[0] if asked else None
    if action not in (None, "apply") and not world_ids:
        raise BranchworkError(f"Name the world first, as in `branchwork review WORLD_ID --{action}`.")
    if (action == "edit" and not passage) or (passage and action not in ("edit", "rewrite")):
        raise BranchworkError("--passage goes with --edit, which needs it, or with --rewrite.")
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.review.stored import StoredWorld

    tables, models = Tables(), Models()

    if action:
        from branchwork.operations import apply_reviews
    if action == "apply":
        return apply_reviews(tables)
    if not world_ids:
        return _show_batches(tables, as_json)
    worlds = list(dict.fromkeys(StoredWorld.named(tables, world_id) for world_id in world_ids))
    if action:
        try:
            _act(tables, models, worlds, action, passage, flags["edit"], flags["rewrite"] or note, model)
        finally:
            apply_reviews(tables, [world.batch_id for world in worlds])
    for world in worlds:
        _show(StoredWorld(tables, world.batch_id, world.world_id), action, as_json)


def _act(
    tables: "Tables",
    models: "Models",
    worlds: list["StoredWorld"],
    action: str,
    passage: str | None,
    text: str,
    note: str | None,
    name: str | None,
) -> None:
    """Apply one review action to each world. The model is opened only for a rewrite."""
    from branchwork_resources.models.language import WRITER_MODEL
    from sweepweave_assets.review import actions

    with ExitStack() as stack:
        model = None
        for world in worlds:
            if action == "rewrite":
                _ = world.passage(passage) if passage else world.passages  # A refusal comes before the model loads.
                model = model or stack.enter_context(models.open(name or models.default_name(WRITER_MODEL)))
                actions.rewrite(tables, world, model, note, passage)
            elif action == "edit":
                actions.edit(tables, world, passage or "", text, note)
            elif action == "undo":
                actions.undo(tables, world)
            else:
                actions.decide(tables, world, action, note)


def _show(world: "StoredWorld", action: str | None, as_json: bool) -> None:
    """Print a world's verdict, and then what the action changed or, with no action, its passages and flaws."""
    from sweepweave_assets.publishing.lineage import history
    from sweepweave_assets.storyworld.facts import facts_needed, facts_set

    verdict, flaws, held = world.verdict, world.scored["flaws"] or [], world.review
    if as_json:
        own = {"decision": held.decision, "edited": [change["passage"] for change in held.changes], "flaws": flaws}
        names = {"world_id": world.world_id, "batch_id": world.batch_id, "unscored": world.unscored}
        return print_json(names | verdict | own | {"reviews": history(world.log)})
    if world.unscored:
        decided = f" It will be {held.decision}ed once it is." if held.decision else ""
        print_text(f"{world.world_id} is not scored yet.{decided}")
    else:
        place = "in the corpus" if verdict["accepted"] else f"not in the corpus ({verdict['rejection']})"
        quality = "" if verdict["quality"] is None else f", quality {verdict['quality']:g}"
        print_text(f"{world.world_id} {verdict['title'] or ''}: {place}; score {verdict['score']:g}{quality}.")
    if action in ("edit", "rewrite"):
        for change in max(world.log, key=lambda row: row["at"])["changes"]:
            print_text(f"\n{change['passage']}\n  was: {change['before']}\n  now: {change['after']}")
    elif action is None and world.generation["status"] == "ok":
        for item in world.passages:
            print_text(f"\n{item.name}\n{textwrap.indent(item.part.text, '  ')}")
            for fact, holds in facts_needed(world.passages.world, item.part).items():
                print_text(f"  [{'if' if holds else 'unless'}: {fact}]")
            for fact in facts_set(world.passages.world, item.reaction) if item.reaction else ():
                print_text(f"  [now: {fact}]")
            for flaw in flaws:
                if world.passages.get(flaw["passage"]) is item:
                    print_text(f"  ! {flaw['kind']}: {flaw['reason']}")


def _show_batches(tables: "Tables", as_json: bool) -> None:
    """Print how many worlds of each batch are accepted, unscored, edited and decided by a reviewer."""
    from branchwork.output import aligned
    from sweepweave_assets.review.listing import Listing

    batches = Listing(tables).batches()
    if as_json:
        for batch in batches:
            print_json(batch)
        return
    columns = ("worlds", "accepted", "unscored", "edited", "decided", "agreed")
    rows = [[batch["batch_id"], *(f"{batch[name]:,}" for name in columns)] for batch in batches]
    print_text(
        "\n".join(
            aligned([["Batch", "Worlds", "Accepted", "Unscored", "Edited", "Decided", "Scorer agreed"], *rows], 1)
        )
    )
    print_text("`branchwork serve` has the page for reviewing them, at /review.")
