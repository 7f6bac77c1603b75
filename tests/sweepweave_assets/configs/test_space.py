import pytest

from resources.errors import BranchworkError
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


def test_the_token_estimate():
    assert Config(3, 10, 2, ("A_B", "C_D"), (), "").estimated_tokens == 1000 + 600 + 200 + 7500 + 100
