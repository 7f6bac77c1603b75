import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lore_assets.errors import Conflict
from lore_assets.store import curating, history, lines, revising, stories
from lore_assets.store.schema import story_lines

OPERATIONS = st.lists(
    st.tuples(st.sampled_from(["insert", "split", "join", "move", "delete"]), *[st.integers(0, 50)] * 3), max_size=8
)


def state(desk):
    return [(line.id, line.line_number, line.line_text, line.signature, line.created_at) for line in desk.story()]


@settings(max_examples=20)
@given(OPERATIONS)
def test_any_changes_do_what_they_would_to_a_list_and_undo_and_redo_retrace_them(desk, operations):
    desk.do(stories.delete, "default")
    desk.write(*(expected := [f"Crate{n}." for n in range(6)]))
    states = [state(desk)]
    for turn, (name, *picks) in enumerate(operations):
        ids = [line.id for line in desk.story()]
        (a, b), place = sorted(pick % len(ids) for pick in picks[:2]), picks[2] % (len(ids) + 1)
        after = [lines.START, *ids][place]
        if name == "insert":
            expected[place:place] = new = [f"New{turn}.", f"Newer{turn}."]
            desk.write(*new, after_line_id=after)
        elif name == "split":
            expected[a : a + 1] = halves = [f"Head{turn}.", f"Tail{turn}."]
            desk.do(revising.revise, ids[a], "\n\n".join(halves))
        elif name == "join" and a + 1 < len(ids):
            expected[a : a + 2] = [" ".join(expected[a : a + 2])]
            desk.do(revising.join, ids[a])
        elif name == "move" and not a <= place <= b + 1:
            rest, at = expected[:a] + expected[b + 1 :], place if place < a else place - (b + 1 - a)
            expected = rest[:at] + expected[a : b + 1] + rest[at:]
            desk.do(revising.move, ids[a], after, ids[b])
        elif name == "delete" and b + 1 - a < len(ids):
            del expected[a : b + 1]
            desk.do(revising.delete, ids[b], ids[a])
        else:
            continue
        assert desk.texts() == expected
        assert sorted(desk.searchable().split()) == sorted(" ".join(expected).split())
        states.append(state(desk))
    for earlier in reversed(states[:-1]):
        desk.undo()
        assert state(desk) == earlier
    for later in states[1:]:
        desk.redo()
        assert state(desk) == later


def test_a_new_change_ends_redo_and_only_the_latest_changes_are_kept(desk, monkeypatch):
    monkeypatch.setattr(history, "KEPT_CHANGES", 2)
    for text in ("One.", "Two.", "Three."):
        desk.write(text)
    desk.undo()
    desk.write("Four.")
    with pytest.raises(Conflict, match="nothing to redo"):
        desk.redo()
    desk.undo(), desk.undo()
    with pytest.raises(Conflict, match="nothing to undo"):
        desk.undo()
    assert desk.texts() == ["One."]


def test_citations_follow_a_move_a_split_and_a_join_and_undo_brings_back_a_lost_entry(desk):
    first, second = desk.write("It rained. “Row,” said Odile.", "“No,” said Corin.")
    desk.update()
    desk.do(revising.move, second.id, lines.START)
    assert desk.lore()["Corin"].source_lines == [second.id]
    _, half = desk.do(revising.revise, first.id, "It rained.\n\n“Row,” said Odile.")
    assert desk.lore()["Odile"].source_lines == [half.id]
    desk.do(revising.join, first.id)
    assert desk.lore()["Odile"].source_lines == [first.id]
    corin = desk.lore()["Corin"]
    desk.do(revising.delete, second.id)
    assert "Corin" not in desk.lore()
    desk.undo()
    assert (desk.lore()["Corin"].id, desk.lore()["Corin"].text, desk.lore()["Corin"].source_lines) == (
        corin.id,
        corin.text,
        [second.id],
    )
    assert desk.update() == [["Corin"], ["Odile"]]


def test_what_cannot_be_joined_or_moved_is_refused(desk):
    first, heading, third, last = desk.write("One.", "## Two", "Three.", "Four.")
    for line in (first, heading, last):
        with pytest.raises(Conflict, match="Only two paragraphs"):
            desk.do(revising.join, line.id)
    with pytest.raises(Conflict, match="among themselves"):
        desk.do(revising.move, first.id, heading.id, third.id)
    desk.do(lambda db: db.execute(story_lines.update().filter_by(id=last.id).values(line_text="Forged.")))
    with pytest.raises(Conflict, match="changed after it was signed"):
        desk.do(revising.join, third.id)


OFFER = "The ferry came in low and slow. Nobody on the quay waved."


@pytest.mark.parametrize(
    ("text", "origins"),
    [
        (OFFER, ["suggested"]),
        (OFFER.replace("slow", "late"), ["edited"]),
        ("Odile shut the door on the quay, and sat down to count her coins.", ["own"]),
        (OFFER.replace(" Nobody", "\n\nNobody") + "\n\nShe wept.", ["suggested", "suggested", "own"]),
    ],
)
def test_a_line_is_the_models_for_as_long_as_it_has_the_models_words(desk, text, origins):
    [line] = desk.write(OFFER, llm_proposed=OFFER)
    desk.do(revising.revise, line.id, text)
    desk.write(*text.split("\n\n"), llm_proposed=OFFER)
    assert [line.origin for line in desk.story()] == origins * 2


def test_an_alias_that_names_another_entry_needs_leave_to_merge_and_undo_restores_both(desk):
    desk.write("“Go,” said Edmund.", "They rode to York.")
    desk.update()
    desk.edit("York", description="A walled city.")
    before = [(entry.id, entry.text, entry.entity_type, entry.source_lines) for entry in desk.lore().values()]
    with pytest.raises(Conflict, match=r"already names another entry \(location\)"):
        desk.edit("Edmund", aliases=["York"])
    desk.edit("Edmund", aliases=["York"], merge=True)
    assert desk.update() == [["Edmund", "York"]]
    desk.undo()
    desk.update()
    assert [(entry.id, entry.text, entry.entity_type, entry.source_lines) for entry in desk.lore().values()] == before


def test_a_deleted_entry_is_restored_with_what_the_writer_wrote(desk):
    [line] = desk.write("“Go,” said Edmund.")
    desk.update()
    entry = desk.edit("Edmund", description="A forger.")
    desk.do(curating.delete, entry.id)
    assert "forger" not in desk.searchable()
    restored = desk.do(curating.restore, entry.id)
    assert (restored.text, restored.source_lines) == ("Edmund: A forger.", [line.id])
