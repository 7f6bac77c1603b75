import json

import pytest

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.configs import Config, ConfigSpace, catalog

TINY = ConfigSpace(
    characters=[2, 3], properties=[2, 3], encounters=5, spools=2,
    axes=["a_b", "c_d", "e_f"], themes=["x", "y", "z"], settings=["here", "there"],
)  # fmt: skip


def test_the_catalog_has_its_stated_sizes():
    assert [len(set(items)) for items in (catalog.AXES, catalog.THEMES, catalog.SETTINGS)] == [30, 50, 40]


def test_the_count_is_the_number_of_configs_that_can_be_drawn():
    assert TINY.count() == 2 * (3 + 1) * 3 * 2
    assert len({config.config_id for config in TINY.draw(48, 0, "all")}) == 48
    with pytest.raises(BranchworkError, match="only 48 different configs"):
        next(TINY.draw(49, 0, "all"))


def test_configs_follow_from_the_seed_and_the_batch():
    def drawn(size=20, seed=0, batch_id="one"):
        return list(ConfigSpace().draw(size, seed, batch_id))

    assert drawn() == drawn(50)[:20]
    assert not {config.config_id for config in drawn()} & {c.config_id for c in drawn(seed=1) + drawn(batch_id="two")}


def test_the_default_space_covers_its_ranges_and_survives_storage():
    configs = list(ConfigSpace().draw(400, 0, "wide"))
    assert {config.characters for config in configs} == {config.spools for config in configs} == {2, 3, 4, 5}
    assert {len(config.properties) for config in configs} == {2, 3, 4, 5, 6}
    assert {config.encounters for config in configs} == set(range(5, 31))
    assert [Config.from_row(config.to_row()) for config in configs] == configs


def test_a_files_estimated_tokens_follow_from_its_sizes():
    assert Config(3, 10, 2, ("A_B", "C_D"), (), "").estimated_tokens == 1000 + 600 + 200 + 7500 + 100


def drawn(**keys):
    return next(parse_spec(ConfigSpace, keys, source="story.yaml").draw(1, 0, "story"))


def test_a_config_with_no_brief_keeps_the_address_that_release_0_1_1_gave_it():
    assert drawn().config_id == "c5891e42b31edd1b"
    assert (
        drawn(cast=[{"name": "Ann", "description": "a cook"}, {"name": "Bo", "description": "a spy"}]).config_id
        == "5069a88fe1083a97"
    )


def test_a_brief_reads_the_same_however_it_is_typed_and_survives_its_row():
    clean = drawn(
        outline=["The well fails", "Dawn: a stranger comes"],
        style={"person": "third", "tense": "past"},
        language="fr",
        density="full",
        cast=[{"name": "Émile", "role": "a miller", "pronoun": "he"}, {"name": "#7"}],
        prompts={"scene": "{default} Rhyme."},
    )
    for outline in (
        "1. The well fails\n\n2) Dawn: a stranger comes\n",
        ["The well fails", {"Dawn": "a stranger comes"}],
    ):
        assert clean == drawn(
            Outline=outline,
            style={"Person": "3rd person", "tense": "Past tense"},
            language="Français",
            density="Full",
            cast=[{"name": "Émile", "Role": "a miller", "pronouns": "he"}, "#7"],
            prompts={"scene": "{default} Rhyme."},
        )
    assert Config.from_row(json.loads(json.dumps(clean.to_row()))) == clean
    assert (clean.themes, clean.setting) == ((), "")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"language": "Elvish"}, "no language"),
        ({"prompts": {"scene": "{hero}"}}, "scene has no {hero}"),
        ({"outline": list("abcdef"), "encounters": 7}, "this outline needs at least 8"),
        ({"density": "full", "encounters": 5}, "full density needs at least 7"),
        ({"density": "full", "options": 2}, "4 or 5 options"),
    ],
)
def test_a_brief_that_cannot_be_obeyed_names_the_cause(keys, cause):
    with pytest.raises(BranchworkError, match=cause):
        drawn(**keys)
