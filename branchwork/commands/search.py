"""`branchwork search`."""

from typing import Any

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@click.argument("words", nargs=-1)
@click.option("--like", metavar="TRANSITION_ID", help="Find transitions with the dynamics of this one.")
@click.option("--property", metavar="NAME", help="The trait that moves, such as Trusting_Suspicious, or a fact.")
@click.option("--state", type=float, help="Its value beforehand, from -1 to 1. Any, if left out.")
@click.option("--change", "--delta", "change", type=float, help="How far it moves, from -2 to 2.")
@click.option("--batch", "batches", metavar="ID", multiple=True, help="Search only this batch. May be repeated.")
@click.option("--theme", help="Search only worlds with this theme.")
@click.option("--passages", is_flag=True, help="Search the research corpus instead, by meaning.")
@click.option("--limit", "-n", default=10, show_default=True, help="The most hits to print.")
@json_option
def command(words: tuple[str, ...], passages: bool, as_json: bool, **options: Any) -> None:
    """Find transitions by meaning, by dynamics or both.

    \b
      branchwork search "an ally turns on her"
      branchwork search --property Trusting_Suspicious --state 0.3 --change -0.2
      branchwork search "an ally turns on her" --like TRANSITION_ID --batch demo
    """
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors
    from sweepweave_assets.search.search import Query, search, search_research, why_nothing

    tables, vectors = Tables(), Vectors()
    query = Query(" ".join(words), **options)
    hits = search_research(tables, vectors, query) if passages else search(tables, vectors, query)
    for hit in hits:
        if as_json:
            print_json(hit)
        else:
            print_text(" ".join((_passage_line(hit) if passages else _transition_line(hit)).split()))
    if not hits:
        click.echo(why_nothing(tables, query), err=True)


def _transition_line(hit: dict[str, Any]) -> str:
    """Format a search result that is a change of state: what changes, between which encounters, and by what choice."""
    operator = hit["operator"]
    target = f"{hit['character_name']}'s {operator['property']}" if operator["character"] else operator["property"]
    moved = "never reached"
    if hit["kind"] == "fact":
        target, moved = f"“{operator['property']}”", "becomes true" if hit["state_after"] else moved
    elif operator["delta"] is not None:
        moved = f"{hit['state_before']:.2f} → {hit['state_after']:.2f} ({operator['delta']:+.2f})"
    return (
        f"{hit['score']:.3f} {hit['transition_id']} [{hit['batch_id']}] | {target} {moved} | "
        f"{hit['from_encounter']} → {hit['to_encounter'] or 'the end'} | “{hit['option_text']}” {hit['reaction_text']}"
        + "".join(f" ({condition})" for condition in hit["conditions"] or ())
    )


def _passage_line(hit: dict[str, Any]) -> str:
    """Format a search result that is a passage, with its score, ID and source."""
    return f"{hit['score']:.3f} {hit['passage_id']} [{hit['source']}] | {hit['text']}"
