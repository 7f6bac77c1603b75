"""`branchwork learn`."""

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@click.argument("batch")
@json_option
def command(batch: str, as_json: bool) -> None:
    """Learn your taste from a batch's reviews, as a small scorer or as a threshold.

    BATCH is the ID or the file of a batch whose worlds you have accepted, rejected or edited. With ten accepts and ten
    rejects, a scorer is trained and compared with the judge on decisions that it has not seen. With fewer, a
    `least_quality` is suggested.
    """
    from branchwork.launch import launch
    from branchwork.pipelines import SWEEPWEAVE
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.storage.tables import Tables

    with open_instance() as instance:
        batch_id = SWEEPWEAVE.register(Tables(), instance, batch)
    found = launch(SWEEPWEAVE.defs, "learn", batch_id)["learned_scorer"]
    if as_json:
        print_json({"batch": batch_id, **found})
        return
    print_text(f"{batch_id} has {found['accepts']} accepted and {found['rejects']} rejected in review.")
    for name, key in (("the judge", "judge_auc"), ("the learned scorer, held out", "held_out_auc")):
        if key in found:
            print_text(f"AUC on those decisions by {name}: {found[key]:.2f}")
    print_text(found["advice"])
