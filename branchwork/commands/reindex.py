"""`branchwork reindex`."""

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Rebuild the search index from the tables.

    Use it after losing the vector store, moving to a Milvus server or changing the embedding model. Vectors that are
    already right are kept, so it can be stopped and run again.
    """
    from branchwork.launch import launch
    from sweepweave_assets.definitions import defs

    for name, counts in launch(defs, "rebuild_index").items():
        if as_json:
            print_json({"collection": name, **counts})
        else:
            print_text(
                f"{name}: {counts['vectors']:,} vectors ({counts['added']:,} added, {counts['removed']:,} removed)"
            )
