import pytest

from psychohistory_assets.tree import read_tree
from tests.psychohistory_assets.histories import BREXIT_TREE, node, tree


@pytest.mark.parametrize("probability", [-0.1, 1.01, 65, float("nan"), float("inf"), "0.5", None, True])
def test_what_is_not_a_probability_is_refused(probability):
    with pytest.raises(ValueError, match="from 0 to 1"):
        read_tree(tree(node("Talks begin", 0.5, node("Talks end", probability))))


def test_siblings_are_scaled_down_and_never_up():
    root = read_tree(tree(node("A", 1, node("C", 0.2)), node("B", 1)))
    assert [child.probability for child in root.children] == [0.5, 0.5]
    assert root.as_json()["children"][0]["children"][0] == node("C", 0.2) | {"path_probability": 0.1}


def test_the_likeliest_path_need_not_start_with_the_likeliest_event():
    assert read_tree(BREXIT_TREE).likeliest_path() == (pytest.approx(0.26), [0, 0])
    split = tree(node("A", 0.6, node("C", 0.5)), node("B", 0.4, node("D", 0.1), node("E", 0.9)))
    assert read_tree(split).likeliest_path() == (pytest.approx(0.36), [1, 1])


def test_a_branch_that_stops_short_is_not_the_likeliest_path():
    assert read_tree(tree(node("A", 0.5, node("C", 0.4)), node("B", 0.3))).likeliest_path() == (0.2, [0, 0])
