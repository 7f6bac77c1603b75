import json
from types import SimpleNamespace

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.pretrained import folder_digest
from branchwork_resources.training import Checkpoint
from sweepweave_assets.batch.training import Training
from sweepweave_assets.generation.driver import Author
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.checkpoints import ancestry, resolve
from sweepweave_assets.training.worlds import split_worlds
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables


def adapter(folder, weights="one"):
    folder.mkdir(parents=True)
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "maker/base"}))
    (folder / "adapter_model.safetensors").write_text(weights)
    return folder


def trained(weights, **data):
    folder = adapter(checkpoints.store(tables, "one") / f"sft-{weights}", weights)
    checkpoint = Checkpoint(
        folder=folder,
        stage="sft",
        digest=folder_digest(folder),
        base_model="maker/base",
        base_revision="abc",
        whole_model=False,
        parent=None,
        data={"batch": "one", "trained_on": [{"batch": weights}], **data},
        settings={},
        versions={},
        metrics={},
        history=[],
    )
    checkpoint.write(folder)
    checkpoints.record(tables, "one", checkpoint, "run")
    return checkpoint


@pytest.mark.parametrize("strong", [False, True])
def test_a_checkpoint_is_prompted_as_its_teacher_was_whatever_its_own_size(strong):
    store_drafts("one", [5.5, 5.5], strong=strong)
    taught = split_worlds(tables, Training(batches="one")).provenance(tables)["strong_prompts"]
    checkpoint = trained("weights", strong_prompts=taught)
    for name in ("maker/base-1b", "maker/base-70b"):
        assert Author(SimpleNamespace(name=name), checkpoint.adapter, checkpoint.digest).is_strong is strong
    given_as_a_model = Author(SimpleNamespace(name=str(checkpoint.folder)))
    assert (given_as_a_model.is_trained, given_as_a_model.is_strong) == (True, strong)


def test_a_stored_reference_outlasts_retraining():
    first = trained("early")
    stored = resolve(tables, "one/SFT").reference
    second = trained("late")
    assert (resolve(tables, stored).adapter, resolve(tables, "one/sft").adapter) == (
        str(first.folder),
        str(second.folder),
    )
    assert ancestry(tables, stored)["trained_on"] == [{"batch": "early"}]


def test_an_adapter_from_elsewhere_names_its_own_base(tmp_path):
    weights = resolve(tables, str(adapter(tmp_path / "theirs")))
    assert (weights.model, weights.adapter) == ("maker/base", str(tmp_path / "theirs"))
    assert ancestry(tables, weights.reference)["stage"] is None


@pytest.mark.parametrize("reference", ["one/grpo", "two/sft", "one/sft@0123", "no/such/folder", "one"])
def test_a_missing_checkpoint_is_an_error(reference):
    trained("early")
    with pytest.raises(BranchworkError, match="There is no checkpoint"):
        resolve(tables, reference)


def test_weights_that_were_changed_are_an_error_by_name_and_by_folder():
    folder = trained("early").folder
    (folder / "adapter_model.safetensors").write_text("other")
    for reference in ("one/sft", str(folder)):
        with pytest.raises(BranchworkError, match="missing or changed"):
            resolve(tables, reference)
