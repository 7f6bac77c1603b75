import json
import re

import dagster as dg
import polars as pl
import pytest

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.services import RESOURCES
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.defs.report import report
from sweepweave_assets.publishing.report import figures, sample
from sweepweave_assets.publishing.report.batch import batch_page
from sweepweave_assets.publishing.report.figures import Tally
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from tests.ferry import ferry
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, mixed_rows, store_batch


def exhibits(page):
    return json.loads(re.search(r'id="exhibits">(.*?)</script>', page, re.S)[1])


def test_a_report_counts_the_worlds_at_each_stage():
    store_batch("other", [judged("Elsewhere")])
    store_batch("b", mixed_rows())
    rows = figures.judged_worlds(tables, "b")
    assert [count for _, count, _ in figures.funnel(rows)] == [8, 6, 5, 4, 3]
    assert figures.rejections(rows) == [
        ("failed generation", 2),
        ("below threshold", 1),
        ("can lock", 1),
        ("near duplicate", 1),
    ]
    coverage = figures.coverage(rows)
    assert coverage["themes"] == [Tally("debt", 8, 3), Tally("smuggling", 6, 2), Tally("exile", 2, 1)]
    assert coverage["encounters"] == [Tally("7", 6, 2), Tally("9", 2, 1)]
    assert figures.component_spread(rows)[0]["spread"][[0, 2, 4]] == pytest.approx([4.2 / 6, 5.2 / 6, 5.9 / 6])
    assert all(bar in figures.score_chart(rows) for bar in ("0 to 0.1: 1", "4.9 to 5: 1", ">5 to 5.1: 1"))
    page = batch_page(tables, "b")
    for words in ("1,600", "9,000", "7.5 for each one written", "25% from the prefix cache", "<b>50</b>", "<b>338</b>"):
        assert words in page
    assert "Elsewhere" not in page


def test_what_a_batch_keeps_saying_is_shown():
    store_batch("b", [judged(name) for name in "ABC"])
    habits = batch_page(tables, "b").partition('id="habits"')[2].partition("</section>")[0]
    assert all(words in habits for words in ("3 finished worlds", "Phrases", ">Ada<", "track warn"))


def test_the_funnel_names_the_rule_that_left_out_a_passing_world():
    store_batch("b", mixed_rows())
    rows = figures.judged_worlds(tables, "b").with_columns(
        pl.col("rejection").replace("near duplicate", "banned words")
    )
    assert figures.funnel(rows)[-1] == ("In the corpus", 3, ["1 left out: banned words"])


def test_the_funnel_still_shows_its_losses_when_a_person_has_accepted_a_world():
    store_batch("b", mixed_rows())
    actions.decide(tables, StoredWorld(tables, "b", digest("Poor")), "accept")
    assert figures.funnel(figures.judged_worlds(tables, "b"))[-2:] == [
        ("Scored 5 or more", 4, ["1 too low"]),
        ("In the corpus", 4, ["1 left out: near duplicate", "1 added in review"]),
    ]
    assert "1 left out: near duplicate; 1 added in review" in batch_page(tables, "b")


def test_the_funnel_never_widens_under_a_low_threshold():
    store_batch("b", mixed_rows(), threshold=4)
    assert [count for _, count, _ in figures.funnel(figures.judged_worlds(tables, "b"))] == [8, 6, 6, 5]


def test_a_small_batch_is_shown_whole_with_the_reasons_for_each_rejection():
    store_batch("b", mixed_rows())
    shown = {exhibit["title"]: exhibit for exhibit in exhibits(batch_page(tables, "b"))}
    assert list(shown) == ["Best", "Middling", "Barely", "Echo", "Poor", "Locked", "Cut", "Lost"]
    assert [title for title, exhibit in shown.items() if not exhibit["play"]] == ["Cut", "Lost"]
    assert "under the threshold" in shown["Poor"]["notes"]["Why it was rejected"][0]
    assert sum(ending["share"] for ending in shown["Best"]["play"]["endings"]) == 1


def test_a_large_batch_shows_its_whole_range_and_every_rejection_on_a_page_no_larger():
    def page(size):
        accepted = [judged(f"a{n}", 5 + n / size) for n in range(size)]
        rejected = [judged(f"r{n}", 4.5) for n in range(size)]
        store_batch("b", [*accepted, *rejected, judged("rare", 1, faults=["can loop"])])
        return batch_page(tables, "b")

    small, large = page(20), page(300)
    titles = [exhibit["title"] for exhibit in exhibits(large)]
    assert (len(titles), titles[0], titles[15], titles[-1]) == (24, "a299", "a0", "rare")
    assert len(large) < 1.02 * len(small)


def test_the_largest_worlds_give_way_when_the_page_is_full(monkeypatch):
    monkeypatch.setattr(sample, "MOST_BYTES", 50_000)
    long = ferry()
    long["encounters"][0]["text_script"]["value"] *= 400
    store_batch("b", [judged("Long", 5.9, world=long), judged("Short")])
    first, second = exhibits(batch_page(tables, "b"))
    assert first["play"] is None and "Too large for this page" in first["notes"] and second["play"]


def test_an_imported_world_shows_its_file_and_approximations():
    provenance = {"source_file": "/somewhere/private/mine.json", "approximations": ["A ramp."], "decoded_tokens": 0}
    store_batch("b", [judged("Mine", config=None, mode="import", model=None, revision=None, **provenance)])
    page = batch_page(tables, "b")
    [shown] = exhibits(page)
    assert (shown["source"], shown["notes"]["Approximations made in repair"]) == ("mine.json", ["A ramp."])
    assert "Repaired" in page and not re.search('id="(tokens|coverage)"|private', page)


def test_a_batch_of_failures_or_of_nothing_has_a_page():
    store_batch("failed", mixed_rows()[-2:])
    assert [exhibit["rejection"] for exhibit in exhibits(batch_page(tables, "failed"))] == ["failed generation"] * 2
    assert "has no worlds" in batch_page(tables, "nothing")


def test_a_corpus_older_than_its_worlds_is_not_reported():
    store_batch("b", mixed_rows())
    tables[GENERATIONS].replace("b", [{"world_id": "newer", "status": "ok"}])
    with pytest.raises(BranchworkError, match="branchwork run b"):
        batch_page(tables, "b")


def test_the_asset_gives_the_path_and_the_same_tables_give_the_same_page(home):
    store_batch("b", mixed_rows())
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions(batches.name, ["b"])
        result = dg.materialize([report], partition_key="b", instance=instance, resources=RESOURCES)
    path = home / "reports" / "sweepweave" / "b.html"
    assert result.asset_materializations_for_node("report")[0].metadata["path"].value == str(path)
    assert path.read_text(encoding="utf-8") == batch_page(tables, "b")
