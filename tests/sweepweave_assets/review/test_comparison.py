from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sweepweave_assets.review import comparison
from tests.tools.stored_batch import CONFIG, judged, store_batch


def store(batch_id, scores, **columns):
    rows = [
        judged(f"{batch_id}{n}", s, config=replace(CONFIG, setting=f"place {n}"), **columns)
        for n, s in enumerate(scores)
    ]
    store_batch(batch_id, rows)


def test_batches_are_paired_by_config(cli):
    before, after = np.array([4.0, 4.9, 5.2, 5.6, 3.0]), np.array([4.2, 5.2, 5.4, 5.9, 3.2])
    store("a", before)
    store("b", [*after, 1.0], model="maker/larger", decoded_tokens=240)
    [found] = cli("compare", "a", "b", "--json").lines
    assert (found["pairs"], found["unpaired"], found["writers"]["b"]) == (5, {"a": 0, "b": 1}, ["maker/larger"])
    expected = stats.ttest_rel(after / 6, before / 6).confidence_interval()
    assert found["quality"]["difference_interval"] == pytest.approx(list(expected), abs=1e-3)
    assert (found["yield"]["a"], found["yield"]["b"], found["tokens_per_accepted"]["difference"]) == (0.4, 0.6, -100)
    starred = [line.split()[0] for line in cli("compare", "a", "b").stdout.splitlines() if line.endswith("*")]
    assert starred == ["Quality,", "Score", "Tokens"]


def test_the_interval_of_a_yield_covers_the_truth():
    chance = np.random.default_rng(0)
    trials = [[(chance.random(20) < share) * 1.0 for share in (0.8, 0.95)] for _ in range(200)]
    intervals = [comparison._shares(*trial)["difference_interval"] for trial in trials]
    assert np.mean([low <= 0.15 <= high for low, high in intervals]) > 0.92


def test_one_pair_has_no_interval_and_none_is_refused(cli):
    store("a", [3.0])
    store("b", [5.5])
    store_batch("c", [judged("Other", config=replace(CONFIG, setting="elsewhere"))])
    [found] = cli("compare", "a", "b", "--json").lines
    assert (found["score"]["difference_interval"], found["tokens_per_accepted"]) == (None, None)
    assert "configs_from: a" in cli("compare", "a", "c", ok=False).stderr


def test_batches_that_were_scored_differently_are_told_to_be_rescored(cli):
    store("a", [3.0])
    store("b", [5.5], rubric="r2")
    assert "`branchwork backfill rescore a b`" in cli("compare", "a", "b", ok=False).stderr
