import pytest

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import Settings
from sweepweave_assets.batch import Batch, WorldBatches
from tests.tools.clients import tables


def load(tmp_path, content):
    file = tmp_path / "tales.yaml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return WorldBatches(tables).load(WorldBatches(tables).register(str(file)))


@pytest.mark.parametrize(
    "content",
    [
        "size: 12\nencounters: [6, 9]\nsampling: {top_p: 0.9}\nthemes: [mutiny]\nmode: json",
        "\ufeff#\r\n\r\nSize: 12\r\nEncounters: 6-9\r\nSampling:\r\n  Top-P: 0.9\r\nThemes: mutiny\r\nMode: JSON\r\n",
        "---\nsize: '12'\nencounters: 6 to 9\nsampling: {top p: .9}\nthemes:\n- mutiny\n-\n- Mutiny\nseed:\nmode: json",
        "size: 12\nencounters: {min: 6, max: 9}\nsampling: {top_p: 0.9}\nthemes: ['  mutiny ']\nmode: Json",
        "size:\xa012\nencounters: 6-9\nsampling:\n\ttop_p: 0.9\nthemes:\n\xa0\xa0-\xa0mutiny\nmode: json",
    ],
)
def test_a_file_reads_the_same_however_it_is_typed(tmp_path, content):
    assert load(tmp_path, content) == Batch(
        size=12, encounters=(6, 9), sampling={"top_p": 0.9}, themes=["mutiny"], mode="json"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("treshold: 4", "unknown key 'treshold'; did you mean 'threshold'"),
        ("sampling: {temprature: 1}", "did you mean 'temperature'"),
        ("size: 1\nsize: 2", "line 2 is not valid YAML: 'size' is given twice"),
        ("sampling: {style: plain}", "unknown key 'style'; the keys are"),
        ("colour: red", "unknown key 'colour'; the keys are .*size"),
        ("worlds: ~my-worlds", "worlds: ~my-worlds leads nowhere"),
        (
            "size: "
            + "".join(f"[&a{n} " for n in range(9))
            + "x"
            + "".join(f", *a{8 - n}" * 9 + "]" for n in range(9)),
            "aliases",
        ),
        ("size: 0", "size: Input should be greater than 0"),
        ("size: yes", "size: give a number"),
        ("encounters: [3, 40]", "range within 5-30"),
        ("themes: [a,", "is not valid YAML"),
        ("- size", "must hold `key: value` lines"),
        ("axes: [Brave, Kind_Cruel]", "not two opposite adjectives"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_registers_nothing(tmp_path, content, message):
    with pytest.raises(BranchworkError, match=message):
        load(tmp_path, content)
    assert WorldBatches(tables).ids() == []


def test_a_batch_with_no_file_has_the_defaults_and_an_empty_file_is_refused(tmp_path):
    assert WorldBatches(tables).load("unheard-of") == Batch()
    with pytest.raises(BranchworkError, match="is empty"):
        load(tmp_path, "# nothing\n")
    assert Batch().sampling.model_dump(exclude={"copy_penalty"}) == {
        "temperature": 0.8,
        "top_p": 0.95,
        "max_tokens": 8000,
    }


def test_an_override_is_kept_with_the_rest_of_the_file():
    built_in = WorldBatches(tables).load("demo")
    assert WorldBatches(tables).load(WorldBatches(tables).register("demo", size=3)) == built_in.model_copy(
        update={"size": 3}
    )


def test_paths_start_from_the_files_own_folder(tmp_path):
    batch = load(tmp_path, "worlds: mine\ncheckpoint: ./adapter")
    assert (batch.worlds, batch.checkpoint) == (tmp_path / "mine", str(tmp_path / "adapter"))
    assert load(tmp_path, "checkpoint: demo/sft").checkpoint == "demo/sft"


@pytest.mark.parametrize("batch_id", ["", "a,b", "a/b", "..", "a..b", "x' OR batch_id <> 'x", "-a", "a" * 65, "a\n"])
def test_an_id_that_is_unsafe_anywhere_is_refused(batch_id):
    with pytest.raises(BranchworkError, match="not a valid ID"):
        check_batch_id(batch_id)


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_TIMEOUT", "soon")
    with pytest.raises(BranchworkError, match="BRANCHWORK_MODEL_TIMEOUT is not valid"):
        Settings()


def test_a_new_id_that_has_a_file_here_does_not_run_on_the_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "harbor.yml").write_text("size: 2")
    with pytest.raises(BranchworkError, match=r"give its file, harbor\.yml"):
        WorldBatches(tables).register("harbor")
    assert WorldBatches(tables).register("harbor.yml") == WorldBatches(tables).register("harbor") == "harbor"
    assert WorldBatches(tables).load("harbor").size == 2


def test_a_count_may_have_separators_but_not_one_that_reads_as_a_decimal_point(tmp_path):
    batch = load(tmp_path, "size: 10,000\nsampling:\n  max_tokens: 8k")
    assert (batch.size, batch.sampling.max_tokens) == (10_000, 8000)
    with pytest.raises(BranchworkError, match="size: give a whole number"):
        load(tmp_path, "size: 1.000")
