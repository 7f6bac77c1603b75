import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sweepweave_assets.configs.catalog import AXES
from sweepweave_assets.search import phase

names = st.text(min_size=1, max_size=30)
states, changes = st.floats(-1, 1), st.floats(-2, 2)


def state(name, value):
    return phase.encode(name, value, 0).view(np.complex64)[: phase.PHASORS] / (1 - phase.OPERATOR_SHARE) ** 0.5


def operator(name, change):
    moved = phase.encode(name, None, change).view(np.complex64)[phase.PHASORS :]
    return moved / phase.OPERATOR_SHARE**0.5 / phase._carrier(phase.motion(name, change))


def similarity(name, one, other):
    return np.vdot(state(name, one), state(name, other)).real


@given(names, states, changes)
def test_an_operator_keeps_the_norm_and_moves_the_state(name, value, change):
    assume(abs(value + change) <= 1)
    moved = operator(name, change) * state(name, value)
    assert np.abs(moved) == pytest.approx(np.full(phase.PHASORS, phase.PHASORS**-0.5))
    assert moved == pytest.approx(state(name, value + change), abs=1e-6)
    assert np.linalg.norm(phase.encode(name, value, change)) == pytest.approx(1, abs=1e-6)


@given(names, changes, changes)
def test_operators_compose(name, one, other):
    assume(abs(one + other) <= 2)
    assert operator(name, one) * operator(name, other) == pytest.approx(operator(name, one + other), abs=1e-6)


@given(names, states, states, states)
def test_similarity_falls_with_distance(name, value, near, far):
    assume(abs(value - far) - abs(value - near) > 1e-2)
    assert similarity(name, value, near) > similarity(name, value, far)


@given(names)
def test_nothing_aliases_even_between_the_most_distant_changes(name):
    overlaps = [np.vdot(operator(name, -2), operator(name, d)).real for d in np.linspace(-2, 2, 81)]
    assert np.all(np.diff(overlaps) < 0)


@given(names, states, states, st.floats(1e-6, 2), st.floats(1e-6, 2), st.sampled_from([-1, 1]))
def test_transitions_of_one_motion_are_always_alike(name, first, second, one, other, sign):
    assert phase.encode(name, first, sign * one) @ phase.encode(name, second, sign * other) > phase.OTHER_MOTIONS


def test_other_properties_and_the_other_direction_are_not():
    every = [prefix + name for name in AXES for prefix in ("", "p")]
    vectors = np.stack([phase.encode(name, 0.3, change) for name in every for change in (-0.01, 0.01)])
    assert (vectors @ vectors.T - np.eye(len(vectors))).max() < phase.OTHER_MOTIONS


def test_the_encoding_does_not_change_without_its_version():
    vector = phase.encode("Trust", 0.25, -0.5)
    assert np.array_equal(vector, phase.encode("TRUST", 0.25, -0.5))
    assert (phase.VERSION, vector[[0, 63, 64, 127]].tolist()) == (
        "phase 1",
        pytest.approx([0.035425, 0.064472, 0.14397, -0.083095], abs=1e-6),
    )
