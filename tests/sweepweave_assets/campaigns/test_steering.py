from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepweave_assets.campaigns.campaign import Campaign
from sweepweave_assets.campaigns.steering import BatchProgress, End, Retrain, Training, Write, next_move

TOKENS_PER_WORLD = 5000


def finished(accepted, size=10, name="b"):
    return BatchProgress(name, "finished", size, size, accepted, size * TOKENS_PER_WORLD)


def failed(name="b"):
    return BatchProgress(name, "failed", 10)


def play(campaign, chance, share):
    """Run a campaign whose batches end in any order. Returns its end, its batches and when it trained."""
    batches, training, trained_after = [], None, []
    while not isinstance(move := next_move(campaign, batches, training), End):
        if isinstance(move, Retrain):
            assert all(batch.state != "running" for batch in batches)
            training = Training(move.batches[-1], "finished", len(batches))
            trained_after.append(len(batches))
            continue
        batches += [BatchProgress(f"b{len(batches)}", "running", size) for size in move.sizes]
        running = [place for place, batch in enumerate(batches) if batch.state == "running"]
        assert 0 < len(running) <= campaign.at_once
        place = chance.choice(running)
        batches[place] = finished(round(share * batches[place].size), batches[place].size)
    return move, batches, trained_after


@given(st.integers(1, 500), st.integers(1, 6), st.none() | st.integers(1, 7), st.integers(2, 10), st.randoms())
def test_it_meets_its_target_without_running_far_past(target, at_once, every, tenths, chance):
    campaign = Campaign(target=target, batch_size=10, at_once=at_once, retrain_every=every)
    end, batches, trained_after = play(campaign, chance, tenths / 10)
    assert end.state == "met"
    assert target <= sum(batch.accepted for batch in batches) < target + tenths
    assert trained_after == (list(range(every, len(batches), every)) if every else [])


@given(st.integers(TOKENS_PER_WORLD, 10**7), st.integers(1, 6), st.randoms())
def test_it_spends_its_budget_to_within_one_world_and_no_further(budget, at_once, chance):
    end, batches, _ = play(Campaign(target=10**6, batch_size=100, at_once=at_once, token_budget=budget), chance, 1)
    assert end.state == "stopped" and "budget" in end.reason
    assert 0 <= budget - sum(batch.tokens for batch in batches) < TOKENS_PER_WORLD


def test_a_budget_that_cannot_be_measured_stops_it():
    move = next_move(Campaign(target=100, token_budget=10**6), [replace(finished(5), tokens=0)])
    assert move.state == "stopped" and "reports no token counts" in move.reason


@pytest.mark.parametrize(
    ("latest", "said"),
    [
        ([failed("x"), failed("y")], "failed (x, y)"),
        ([finished(0, name="x"), finished(0, name="y")], "accepted no world (x, y)"),
        ([replace(finished(9, name="x"), state="failed"), finished(0, name="y")], "failed or accepted no world (x, y)"),
    ],
)
def test_it_stops_when_batches_keep_failing_or_yielding_nothing(latest, said):
    campaign, batches = Campaign(target=100, batch_size=10, patience=2), [finished(5), *latest]
    assert next_move(campaign, batches) == End("stopped", f"Its latest batches {said}.")
    assert next_move(campaign, batches, earlier_batches=3).sizes
    assert next_move(campaign, [*latest, finished(5)]).sizes


def test_it_waits_for_a_training_and_stops_if_that_fails():
    campaign, batches = Campaign(target=100, batch_size=10, retrain_every=2), [finished(5, name="x"), failed("y")]
    assert next_move(campaign, batches) == Retrain(["x"])
    assert next_move(campaign, batches, Training("x", "running", 2)) == Write()
    assert next_move(campaign, batches, Training("x", "failed", 2)) == End("stopped", "Training failed on x.")
    assert next_move(campaign, batches, Training("x", "finished", 2)) == Write([10, 10])


def test_it_writes_on_until_there_is_enough_to_train_on():
    assert next_move(Campaign(target=100, batch_size=10, retrain_every=1), [finished(1)]) == Write([10])
