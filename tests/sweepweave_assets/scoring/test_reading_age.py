import pytest

from sweepweave_assets.scoring.reading_age import reading_age, reading_age_of
from sweepweave_assets.storyworld import world_from
from sweepweave_assets.storyworld.passages import Passages
from tests.ferry import ferry


def test_the_age_is_the_automated_readability_index_plus_five():
    texts = ['"Follow the lantern!" whispered Mrs. Harding. Nobody answered her question.', "Morning arrived slowly"]
    letters, words, sentences = 80, 13, 3
    assert reading_age(texts) == pytest.approx(5 + 4.71 * letters / words + 0.5 * words / sentences - 21.43, abs=0.05)


def test_the_simplest_text_is_for_a_child_of_five_and_no_text_has_no_age():
    assert (reading_age(["The cat sat. It is red."]), reading_age(["", "…"])) == (5, None)


def ferry_in_french():
    passages = Passages(world_from(ferry()))
    return passages.reworded({p.name: "Le passeur regarde la rivière et ne dit plus rien." for p in passages})


def test_only_english_is_measured():
    assert 5 <= reading_age_of(world_from(ferry())) < 14
    assert reading_age_of(world_from(ferry() | {"language": "fr"})) is None
    assert reading_age_of(world_from(ferry_in_french())) is None
