"""A decision holds for every reader of the corpus before any run has applied it."""

import dagster as dg
import pytest

from branchwork_resources.digest import digest
from sweepweave_assets.corpus import CORPUS, accepted_worlds, current_corpus, pending_reviews, selection
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from tests.tools.clients import tables
from tests.tools.sensors import tick
from tests.tools.stored_batch import judged, mixed_rows, store_batch


def world(title, batch_id="b"):
    return StoredWorld(tables, batch_id, digest(title))


def titles(batches=None):
    streamed = {row["title"] for row in accepted_worlds(tables, batches) if row["world"]}
    assert streamed <= set(current_corpus(tables, batches).filter("accepted").collect()["title"])
    return streamed


def holds_before_and_after_a_run(wanted):
    assert titles() == wanted and pending_reviews(tables) == ["b"]
    selection.build_corpus(tables, "b", 5.0, "again")
    assert titles() == wanted and pending_reviews(tables) == []


def test_decisions_and_their_undoing_hold_at_once():
    store_batch("b", mixed_rows())
    actions.decide(tables, world("Middling"), "reject")
    actions.decide(tables, world("Poor"), "accept")
    holds_before_and_after_a_run({"Best", "Barely", "Poor"})
    for title in ("Middling", "Poor"):
        actions.undo(tables, world(title))
    holds_before_and_after_a_run({"Best", "Barely", "Middling"})


def test_a_review_of_a_world_with_no_text_is_applied_by_one_run():
    store_batch("b", mixed_rows())
    actions.decide(tables, world("Lost"), "reject")
    holds_before_and_after_a_run({"Best", "Barely", "Middling"})
    actions.undo(tables, world("Lost"))
    holds_before_and_after_a_run({"Best", "Barely", "Middling"})


@pytest.mark.parametrize("rejected", ["Best", "Echo"])
def test_a_rejected_text_is_not_replaced_by_its_duplicate(rejected):
    store_batch("b", mixed_rows())
    store_batch("other", [judged("Copy", 5.2, prose="Best")])
    actions.decide(tables, world(rejected), "reject")
    assert titles("b") == {"Middling", "Barely"}
    selection.build_corpus(tables, "b", 5.0, "again")
    assert titles() == {"Middling", "Barely"} and titles("other") == set()
    actions.decide(tables, world("Copy", "other"), "accept")
    assert titles() == {"Middling", "Barely", "Copy"}


def test_a_rejection_made_while_the_corpus_is_selected_is_not_overwritten(monkeypatch):
    def reject_meanwhile(*given):
        actions.decide(tables, world("Middling"), "reject")
        return not_among_best(*given)

    store_batch("b", mixed_rows())
    not_among_best = selection._not_among_best
    with monkeypatch.context() as patched:
        patched.setattr(selection, "_not_among_best", reject_meanwhile)
        selection.build_corpus(tables, "b", 5.0, "racing")
    assert tables[CORPUS].scan("b").filter(title="Middling").collect()["accepted"].item()
    holds_before_and_after_a_run({"Best", "Barely"})


def test_an_edit_is_read_at_once_and_never_fails_a_run():
    store_batch("b", mixed_rows())
    name = next(iter(world("Barely").passages)).name
    actions.edit(tables, world("Barely"), name, "The river is on fire.")
    assert [row["title"] for row in accepted_worlds(tables) if "on fire" in row["world"]] == ["Barely"]
    selection.build_corpus(tables, "b", 5.0, "before it is scored")
    assert titles() == {"Best", "Middling"} and pending_reviews(tables) == ["b"]


def test_a_review_makes_the_later_assets_of_its_batch_due():
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.orchestration.services import RESOURCES
    from sweepweave_assets.definitions import defs
    from sweepweave_assets.defs.reviews import reviews

    store_batch("b", mixed_rows())
    store_batch("untouched", [judged("Other")])
    with open_instance() as instance:
        instance.add_dynamic_partitions("storyworld_batch", ["b", "untouched"])
        options = {"instance": instance, "partition_key": "untouched", "resources": RESOURCES}
        dg.materialize([reviews], **options)
        idle = dg.evaluate_automation_conditions(defs, instance)
        dg.materialize([reviews], **options)
        actions.decide(tables, world("Best"), "reject")
        first = tick(defs, "new_reviews", instance)
        for event in first.asset_events:
            instance.report_runless_asset_event(event)
        due = dg.evaluate_automation_conditions(defs, instance, cursor=idle.cursor)
        again = tick(defs, "new_reviews", instance, first.cursor)
    names = "scores", "corpus", "transitions", "phase_index", "report"
    assert [due.get_requested_partitions(dg.AssetKey(name)) for name in names] == [{"b"}] * 5
    assert (idle.total_requested, due.total_requested, list(again.asset_events)) == (0, 5, [])
