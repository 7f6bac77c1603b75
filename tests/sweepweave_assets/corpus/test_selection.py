import itertools
import json
import random
import subprocess
import sys

import pytest

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, accepted_worlds, cross_batch_duplicates, stock
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.scoring.signature import signature
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld.texts import text_script
from tests.tools.clients import tables
from tests.tools.world_builder import encounter, world


def story(seed, changed=0):
    """Three hundred made-up words, of which the first few are different."""
    dice = random.Random(seed)
    words = ["".join(dice.choices("abcdefghij", k=5)) for _ in range(300)]
    return " ".join([word + "x" for word in words[:changed]] + words[changed:])


def file(text):
    return json.dumps(world(encounter("only") | {"text_script": text_script(text)}))


def store(batch_id, worlds, status="ok", config_id="c"):
    """`worlds` maps IDs to a text and a score, whose fraction is its quality."""
    rows = [
        {"world_id": name, "status": status, "world": file(text), "score": score, "digest": digest(file(text))}
        | {"config_id": config_id, "quality": score % 1}
        | {"signature": signature([text], ()), "faults": [], "problems": ["Too dull."]}
        for name, (text, score) in worlds.items()
    ]
    tables[GENERATIONS].replace(batch_id, rows)
    tables[SCORES].replace(batch_id, rows)


def build(batch_id, worlds, threshold=5.0):
    store(batch_id, worlds)
    return build_corpus(tables, batch_id, threshold, "run")


def names(batches=None):
    return sorted(row["world_id"] for row in accepted_worlds(tables, batches))


def test_the_best_of_each_set_of_duplicates_is_kept_and_the_rest_stay_with_reasons():
    worlds = {"near": (story(1, 30), 5.5), "best": (story(1), 5.9), "copy": (story(1), 5.9), "dull": (story(2), 4.999)}
    chosen = build("a", worlds | {"far": (story(1, 200), 5.0)})
    rows = {row["world_id"]: row for row in tables[CORPUS].rows("a")}
    assert {name: (row["rejection"], row["duplicate_of"]) for name, row in rows.items()} == {
        "best": (None, None),
        "far": (None, None),
        "copy": ("exact duplicate", "best"),
        "near": ("near duplicate", "best"),
        "dull": ("below threshold", None),
    }
    assert rows["dull"]["reasons"] == ["Its score of 4.999 is under the threshold of 5.", "Too dull."]
    assert chosen.accepted == 2 and {row["world"] for row in accepted_worlds(tables, "a")} == {
        file(story(1)),
        file(story(1, 200)),
    }


def test_a_renamed_cast_and_reordered_scenes_have_the_same_signature():
    one = ["Ada rows across the river.", "You thank Ada twice."]
    other = ["You thank Mina twice.", "Mina rows across the river."]
    assert signature(one, {"ada"}) == signature(other, {"mina"}) != signature(other, ())


def test_stored_signatures_stay_comparable():
    assert signature(["Ada rows across the river."], ())[:2] == [863327506, 358735449]


def test_a_failed_generation_is_never_accepted():
    store("a", {"cut": (story(1), 4.5)}, status="truncated")
    chosen = build_corpus(tables, "a", 0, "run")
    assert chosen.accepted == 0
    assert chosen.why == "Accepted none of 1 world; rejected for failed generation (1). The best of them: Too dull."


def test_an_empty_batch_succeeds():
    assert build("a", {}).why == "The batch has no generations."


@pytest.mark.parametrize(
    "now", [{"world_id": "other", "world": file(story(1))}, {"world_id": "one", "world": file(story(2))}]
)
def test_scores_of_other_generations_are_refused(now):
    store("a", {"one": (story(1), 5.5)})
    tables[GENERATIONS].replace("a", [now | {"status": "ok"}])
    with pytest.raises(BranchworkError, match="materialize `scores` first"):
        build_corpus(tables, "a", 5, "run")


KINDS_OF_BATCH = {
    "a": {"a1": (story(1), 5.5), "a2": (story(2), 5.5)},
    "b": {"b1": (story(1, 20), 5.8), "b3": (story(3), 5.5)},
    "c": {"c1": (story(1), 5.5), "c2": (story(2), 5.5)},
}


@pytest.mark.parametrize("order", ["abc", "cba", "bcab"])
def test_duplicates_across_batches_do_not_depend_on_the_order_of_runs(order):
    for batch_id in order:
        build(batch_id, KINDS_OF_BATCH[batch_id])
    assert names() == ["a2", "b1", "b3"]
    assert names(["c", "a"]) == ["a1", "a2"]
    assert names("c") == ["c1", "c2"]


@pytest.mark.parametrize(("worlds", "threshold"), [(KINDS_OF_BATCH["b"], 6), ({"b1": (story(9), 5.8)}, 5)])
def test_a_world_comes_back_when_the_one_that_stood_for_it_goes(worlds, threshold):
    build("b", KINDS_OF_BATCH["b"])
    assert build("a", KINDS_OF_BATCH["a"]).also_in_other_batches == 1
    assert cross_batch_duplicates(tables) == {("a", "a1"): ("b", "b1")}
    before = list(tables[CORPUS].rows("a"))
    build("b", worlds, threshold)
    assert cross_batch_duplicates(tables) == {} and list(tables[CORPUS].rows("a")) == before


def test_four_batches_at_once_on_new_tables_keep_one_of_each_world():
    for number, batch_id in enumerate("abcd"):
        store(batch_id, {f"{batch_id}-shared": (story(0), 5.5), f"{batch_id}-own": (story(number + 1), 5.5)})
    code = (
        "import sys; from sweepweave_assets.corpus.selection import build_corpus;"
        "from tests.tools.clients import tables;"
        "print(flush=True); sys.stdin.read(); build_corpus(tables, sys.argv[1], 5, 'run')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", code, batch_id], **pipes) for batch_id in "abcd"]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait(120) for worker in workers] == [0] * 4
    assert names() == ["a-own", "a-shared", "b-own", "c-own", "d-own"]
    assert all(len(cross_batch_duplicates(tables, pair)) == 1 for pair in itertools.combinations("abcd", 2))


def test_an_imported_copy_never_displaces_the_generated_original():
    build("made", {"original": (story(1), 5.2)})
    store("a-folder", {"copy": (story(1), 5.9)}, config_id=None)
    build_corpus(tables, "a-folder", 5, "run")
    assert names() == ["original"]


def rejections(**rules):
    build_corpus(tables, "a", parse_spec(Acceptance, rules, source="test"), "run")
    return {row["world_id"]: row["rejection"] for row in tables[CORPUS].rows("a") if not row["accepted"]}


FOUR = {
    name: (f"{story(name)} {name}.", 5 + n / 5) for n, name in enumerate(["Ghosts", "Ghostwriter", "Old mill", "d"], 1)
}


def test_a_batch_may_ask_for_a_least_quality_or_its_best_share():
    store("a", FOUR)
    assert rejections(least_quality=0.3) == {"Ghosts": "low quality"}
    assert rejections(best_share="50%") == dict.fromkeys(["Ghosts", "Ghostwriter"], "not among the best")


def test_a_persons_decision_comes_before_every_rule():
    worlds = {"poor": (story(1), 4.5), "twin": (story(1), 5.9), "fine": (story(2), 5.9), "echo": (story(2, 9), 5.5)}
    store("a", worlds)
    decisions = {"poor": "accept", "fine": "reject"}
    log = [
        {"review_id": name, "world_id": name, "original": digest(file(worlds[name][0])), "action": action, "at": 1.0}
        for name, action in decisions.items()
    ]
    tables[REVIEWS].replace("a", log)
    assert rejections() == {"twin": "exact duplicate", "fine": "rejected in review", "echo": "near duplicate"}


def test_banned_words_are_whole_words_in_any_case_or_inflection():
    store("a", FOUR)
    assert rejections(banned_words="GHOST, old mills, mil") == dict.fromkeys(["Ghosts", "Old mill"], "banned words")


def test_a_users_function_gives_its_reason_and_runs_only_from_the_allowed_folder(home, tmp_path, monkeypatch):
    store("a", FOUR)
    ran, check = (
        tmp_path / "ran",
        "def mills(world):\n    return 'No mills.' if 'mill' in world.encounters[0].text else None",
    )
    for folder in (home / "checks", home / "inbox", tmp_path):
        folder.mkdir(exist_ok=True)
        (folder / "house.py").write_text(f"open({str(ran)!r}, 'w').close()\n{check}")
    (home / "checks" / "link.py").symlink_to(tmp_path / "house.py")
    for outside in ("../inbox/house.py", tmp_path / "house.py", "link.py"):
        with pytest.raises(BranchworkError, match="BRANCHWORK_CHECKS_FOLDER"):
            rejections(checks=f"{outside}:mills")
    assert not ran.exists()
    assert rejections(checks="house.py:mills") == {"Old mill": "check house.py:mills"}
    assert ["No mills."] in [row["reasons"] for row in tables[CORPUS].rows("a")]
    monkeypatch.setenv("BRANCHWORK_CHECKS_FOLDER", str(home))
    with pytest.raises(BranchworkError, match="outside the inbox"):
        rejections(checks="inbox/house.py:mills")


def test_a_phrase_that_many_worlds_share_is_counted_and_leaves_quality_alone():
    alike = {f"stock{n}": (f"{story(n)} A shiver ran down your spine.", 5.5) for n in range(3)}
    chosen = build("a", alike | {"fresh": (story(9), 5.5)})
    assert [(h.share, h.stock) for h in chosen.habits.commonest["phrases"] if h.text == "ran down your spine"] == [
        (0.75, True)
    ]
    assert {row["quality"] for row in tables[CORPUS].rows("a")} == {0.5}


def test_a_rerun_reads_no_world_again_unless_the_cache_is_damaged(monkeypatch):
    worlds = {f"w{n}": (f"{story(n)} A shiver ran down your spine.", 5.5) for n in range(3)}
    habits = build("a", worlds).habits
    read, parse = [], stock.parse_world
    monkeypatch.setattr(stock, "parse_world", lambda text: read.append(text) or parse(text))
    assert build("a", worlds).habits == habits and read == []
    stock.cache_path(tables, "a").write_text('{"key": "cut sho')
    assert build("a", worlds).habits == habits and len(read) == 3
