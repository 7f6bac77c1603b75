from collections import Counter
from pathlib import Path

import pytest

from sweepweave_assets.storyworld import Playthrough, player, read_world, rehearsal, rehearse, world_from
from sweepweave_assets.storyworld.balance import balance
from tests.tools.world_builder import assign, compare, encounter, operator, option, reaction, read, switch, world

RANDOM = sorted((Path(__file__).parents[2] / "fixtures" / "conformance").glob("random_0[0-3].json"))


def crossing():
    """A quarter pay and find the secret, a quarter pay and leave, and half are stuck on deck."""
    paid = compare("GT", read(), 0.6)
    pay = option("pay", reaction("nod", assign(0.75), assign(read("y"), read("y")), switch("later", True), to="deck"))
    return world(
        encounter("dock", pay, option("sneak", to="deck"), option("never", performable=False)),
        encounter("deck", option("ask", visible=paid), option("leave", visible=paid, to="shore"), spools=()),
        encounter("secret", spools=["later"], acceptable=paid),
        encounter("shore", spools=()),
        encounter("island", spools=()),
    )


def test_open_options_are_equally_likely():
    report = balance(rehearse(world_from(crossing()), 20_000))
    assert report["endings"] == pytest.approx({"secret": 0.25, "shore": 0.25}, abs=0.01)
    assert report["lockouts"] == pytest.approx({"deck": 0.5}, abs=0.01)
    assert report["mean_choices"] == pytest.approx(1.5, abs=0.01)
    gates = {gate["id"]: gate["open"] for gate in report["gates"]}
    assert gates == pytest.approx({"never": 0, "ask": 0.5, "leave": 0.5, "secret": 1}, abs=0.01)
    assert report["never_reached"] == ["island"]
    assert report["flags"] == [{"ending": "island", "share": 0, "flag": "rare"}]


def test_effects_and_spools_are_counted():
    result = rehearse(world_from(crossing()), 200)
    paid = result.fired[0]
    found = [(effect.ran, effect.changed, effect.before, effect.after) for effect in result.effects]
    assert found == [(paid, paid, 0.5, 0.75), (paid, 0, -0.25, -0.25), (paid, paid, 0, 1)]


@pytest.mark.parametrize("path", RANDOM, ids=lambda path: path.stem)
def test_transitions_match_single_playthroughs(path):
    story = read_world(path)
    result = rehearse(story, 40, paths=True)
    place = {r.index: n for e in story.encounters for n, item in enumerate(e.options) for r in item.reactions}
    seen = [Counter() for _ in story.reactions]
    for steps in result.paths:
        single = Playthrough(story)
        for fired in steps[1::2]:
            single.choose(place[fired])
            seen[fired][single.encounter and single.encounter.index] += 1
    assert seen == result.successors
    assert Counter(index for steps in result.paths for index in steps[::2]) == +Counter(dict(enumerate(result.visits)))


def test_playthroughs_depend_only_on_the_seed(monkeypatch):
    document = crossing()
    paths = rehearse(world_from(document), 600, seed=5, paths=True).paths
    assert paths != rehearse(world_from(document), 600, seed=6, paths=True).paths
    document["encounters"].append(encounter("orphan", option("a", to="deck"), option("b", to="dock"), spools=()))
    monkeypatch.setattr(rehearsal, "_WIDEST", 256)
    assert paths == rehearse(world_from(document), 600, seed=5, paths=True).paths


def test_a_loop_with_no_way_out_is_given_up_early():
    result = rehearse(world_from(world(encounter("a", option("on", to="b")), encounter("b", option("back", to="a")))))
    assert result.endless.total() == 256
    assert result.mean_choices < 20


def test_a_loop_is_endless_only_if_its_exit_never_opens():
    def hub(opens):
        rounds = [option(f"round{n}", to="hub") for n in range(9)]
        return world_from(world(encounter("hub", *rounds, option("out", to="out_", visible=opens)), encounter("out_")))

    assert rehearse(hub(True)).endings == {"out_": 256}
    assert rehearse(hub(False), 8).endless == {"hub": 8}


def test_play_that_runs_out_or_never_starts_is_counted():
    report = balance(rehearse(world_from(world(encounter("a", option("go")))), 10))
    assert report["endings"] == report["ran_out"] == {"a": 1}
    assert report["flags"] == []
    assert rehearse(world_from(world(encounter("a", acceptable=False))), 10).never_started == 10
    assert rehearse(world_from(world()), 10).never_started == 10


def test_a_long_spool_is_played_by_queues_as_it_is_one_by_one(monkeypatch):
    def scene(n):
        steps = (
            option(f"up{n}", reaction(f"r{n}", assign(operator("Nudge", read(), 0.3 - n % 2 * 0.6)))),
            option(f"o{n}"),
        )
        gate = True if n % 4 else compare("GT", read(), 0)
        return encounter(f"e{n}", *steps, acceptable=gate, desire=read() if n % 5 == 0 else n % 3 / 2 - 0.5)

    story, results = world_from(world(*map(scene, range(60)), x=0)), []
    for shortest in (2, 1000):
        monkeypatch.setattr(player, "_SHORTEST_QUEUE", shortest)
        played = rehearse(story, 50, paths=True)
        results.append((played.paths, played.considered, played.acceptable))
    assert results[0] == results[1] and len({*map(tuple, results[0][0])}) > 40
