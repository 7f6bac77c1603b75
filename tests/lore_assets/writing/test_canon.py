import pytest

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language import Reply
from lore_assets.errors import Conflict, ModelUnavailable, NotFound
from lore_assets.store import revising, stories, versions
from lore_assets.store.schema import story_lines
from lore_assets.writing.canon import canonicalize, lines_digest
from lore_assets.writing.faithfulness import changes, is_faithful
from tests.lore_assets.stand_ins import Scripted, no_model, obliging

DRAFT = "then Odile count 12 crates on the quay. one was missing, and the ferry had already left."
POLISHED = "Then Odile counted 12 crates on the quay. One was missing, and the ferry had already left."


def make(desk, model, *arguments):
    return canonicalize(desk.database, model, "default", *arguments)


def test_versions_are_numbered_and_sampled_as_the_canonicalizer(desk):
    first, _ = desk.write(DRAFT, "* * *")
    model = Scripted(lambda _: f"Here is the finished prose:\n{POLISHED}")
    one, two = make(desk, model), make(desk, model, [first.id], "Crates")
    assert (one.version, one.title, one.full_text) == (1, "Untitled story", f"{POLISHED}\n\n* * *")
    assert (two.version, two.title, two.full_text, two.original_lines_count) == (2, "Crates", POLISHED, 1)
    [request] = model.requests
    assert (request.sampling.temperature, request.sampling.max_tokens) == (0.5, 2000)


def test_a_story_longer_than_the_context_is_done_in_parts_with_nothing_dropped(desk):
    story = [f"Crate {n} went over the side." for n in range(300)] + ["It sank slowly. " * 200 + "Gone."]
    desk.write(*story)
    model = Scripted(context_length=400)
    version = make(desk, model)
    assert version.full_text == "\n\n".join(story)
    assert (version.parts > 20, version.parts_as_written) == (True, 0)
    assert max(map(model.count_tokens, model.asked)) <= 101


@pytest.mark.parametrize(
    "rewrite",
    [
        "Then Odile counted 12 crates on the quay.",
        POLISHED.replace("Odile", "Mara"),
        POLISHED.replace("12", "21"),
        f"{POLISHED} Dark clouds gathered while gulls wheeled, screaming, over empty water.",
        "",
    ],
)
def test_a_rewrite_that_loses_or_invents_is_not_faithful(rewrite):
    assert is_faithful(DRAFT, POLISHED)
    assert not is_faithful(DRAFT, rewrite)


@pytest.mark.parametrize("reply", [Reply("Odile counted crates."), Reply(POLISHED, "truncated")])
def test_the_writers_words_stand_where_the_model_strays(desk, reply):
    desk.write(DRAFT)
    version = make(desk, Scripted(lambda _: reply))
    assert (version.full_text, version.parts_as_written) == (DRAFT, 1)


def test_an_outage_stores_no_version_and_only_changed_scenes_are_polished_again(desk):
    *_, last = desk.write("It rained.", "* * *", "It cleared.")

    def down(asked):
        raise TransientError("down")

    with pytest.raises(ModelUnavailable):
        make(desk, Scripted(down))
    assert desk.do(versions.of_story, "default") == []
    make(desk, Scripted(obliging))
    desk.do(revising.revise, last.id, "It snowed.")
    model = Scripted()
    assert make(desk, model).full_text == "It rained.\n\n* * *\n\nIt snowed."
    assert model.asked == ["Draft:\nIt snowed."]


def test_an_empty_or_altered_story_is_refused(desk):
    with pytest.raises(BranchworkError, match="no lines"):
        make(desk, no_model)
    desk.write("It rained.")
    desk.do(lambda db: db.execute(story_lines.update().values(line_text="It poured.")))
    with pytest.raises(Conflict, match="Line 1 was changed"):
        make(desk, no_model)


SCENE = (
    "Odile had never trusted the ferryman, and she did not mean to begin. “Go.” He didn’t move. “Why?” "
    "She pointed at the blue boat that lay beside the quay, and he smiled unkindly."
)


@pytest.mark.parametrize(
    ("words", "changed"),
    [
        ("never ", ""),
        ("did not mean", "meant"),
        ("didn’t move", "moved"),
        (" “Go.”", ""),
        (" “Why?”", ""),
        ("She pointed", "She never pointed"),
        ("blue", "green"),
        ("unkindly", "kindly"),
    ],
)
def test_a_polish_that_drops_a_speech_or_turns_the_sense_is_not_faithful(words, changed):
    assert is_faithful(SCENE, SCENE.replace("didn’t", "did not").replace(", and he", "; he").replace(" “Go", "\n\n“Go"))
    assert not is_faithful(SCENE, SCENE.replace(words, changed))


def test_a_versions_changes_give_back_both_texts(desk):
    desk.write("## One", DRAFT)
    version = make(desk, Scripted(lambda _: POLISHED))
    sides = ["".join(text for what, text in version.changes if what != other) for other in ("added", "removed")]
    assert sides == [f"## One\n\n{DRAFT}", version.full_text]
    assert list(changes("It rain.", "It rained.")) == [
        ("kept", "It "),
        ("removed", "rain"),
        ("added", "rained"),
        ("kept", "."),
    ]


@pytest.mark.parametrize("title", [None, "Salt"])
def test_a_story_deleted_while_it_is_polished_leaves_nothing_to_the_next_of_its_name(desk, title):
    story_id = desk.do(stories.create, title).id if title else "default"
    desk.do(revising.insert, story_id, ["A secret."])

    def delete_meanwhile(asked):
        desk.do(stories.delete, story_id)
        assert not title or desk.do(stories.create, title).id == story_id
        return obliging(asked)

    with pytest.raises(NotFound, match="deleted"):
        canonicalize(desk.database, Scripted(delete_meanwhile), story_id)
    assert (desk.do(versions.of_story, story_id), desk.do(versions.polished_parts, story_id)) == ([], {})


def test_a_part_for_which_the_model_returned_nothing_is_asked_for_again(desk):
    desk.write(DRAFT)
    version = make(desk, Scripted(lambda _: " "))
    assert (version.full_text, version.parts_as_written) == (DRAFT, 1)
    assert version.source_digest != lines_digest(desk.story())
    assert make(desk, Scripted(lambda _: POLISHED)).full_text == POLISHED
