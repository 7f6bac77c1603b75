"""Supervised fine-tuning, on the tokens that generation would have left to the model."""

import hashlib
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset
from trl import SFTConfig, SFTTrainer
from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import families
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.training import processes, shared_prompts, weights
from branchwork_resources.training.checkpoint import Checkpoint
from branchwork_resources.training.inputs import Example, SftSettings
from branchwork_resources.training.monitor import Monitor
from branchwork_resources.training.run import Run, TrainerBase
from branchwork_resources.training.shared_prompts import NO_LOSS

LONGEST_TREE = 8192
"""The most tokens to pack into one row, whose attention mask grows with the square of its length."""
_SCHEMA = pa.schema(dict.fromkeys(("input_ids", "labels"), pa.list_(pa.list_(pa.int32()))))
_NAMES = {"loss": "loss", "eval_loss": "heldout_loss", "grad_norm": "gradient_norm", "mean_token_accuracy": "accuracy"}


class _Trainer(TrainerBase, SFTTrainer):
    def compute_loss(self, model: Any, inputs: dict[str, Any], *given: Any, **options: Any) -> Any:
        self._fit_in_memory(inputs["input_ids"].numel())
        return super().compute_loss(model, inputs, *given, **options)


@dataclass
class _Tokenised:
    """Examples in a file, so that a corpus of any size trains in the same memory. A row is a batch of neighbours."""

    path: Path
    count: int = 0
    tokens: int = 0
    too_long: int = 0
    digest: str = ""


def train_sft(
    model: str,
    examples: Iterable[Example],
    heldout: Iterable[Example],
    settings: SftSettings,
    *,
    store: Path,
    data: Mapping[str, Any],
    revision: str | None = None,
    models: Models | None = None,
) -> Checkpoint:
    """Fine-tune `model` on the examples, and return the checkpoint. `data` describes their source for the model card.

    The checkpoint's metrics: `heldout_loss_before` and `heldout_loss_after` (None with nothing held out), `examples`,
    `heldout_examples`, `too_long` (examples left out, since none is ever cut), `steps`, `tokens` (about how many it
    trained on) and `weight_change`.
    """
    models, base = models or Models(), locate(model, revision)
    vocabulary = Vocabulary.of(base)
    limit = min(families.context_length(base), settings.max_length or math.inf)
    with tempfile.TemporaryDirectory(dir=models.settings.folder("scratch")) as scratch:
        train = _tokenise(examples, vocabulary, limit, Path(scratch, "train.arrow"), settings.batch_size)
        held = _tokenise(heldout, vocabulary, limit, Path(scratch, "heldout.arrow"), 1)
        if train.too_long and not train.count:
            raise BranchworkError(
                f"All {train.too_long} examples are longer than {limit} tokens; raise max_length or choose a model "
                "with a longer context."
            )
        if not train.count:
            raise BranchworkError("There are no examples to train on; add data first.")
        run = Run("sft", base, settings, data, digest(train.digest, held.digest), store, models)
        with run.locked() as finished:
            return finished or _train(run, settings, vocabulary, train, held)


def tokens_and_labels(example: Example, vocabulary: Vocabulary) -> tuple[list[int], list[int]]:
    """Return an example's tokens and its labels. The prompt and the tokens that the grammar forces carry no loss."""
    prompt = vocabulary.prompt(example.request.messages)
    reply, forced = vocabulary.replay(example.request, example.completion)
    labels = [NO_LOSS if given else token for token, given in zip(reply, forced, strict=True)]
    return prompt + reply, [NO_LOSS] * len(prompt) + labels


def _tokenise(examples: Iterable[Example], vocabulary: Vocabulary, limit: float, path: Path, size: int) -> _Tokenised:
    """Write the examples that fit in `limit` tokens to an Arrow file, `size` to a row, and count them."""
    result, content = _Tokenised(path), hashlib.sha256()

    def fitting() -> Iterator[tuple[list[int], list[int]]]:
        """Yield the tokens and labels of each example that fits and has something to learn, and keep the counts."""
        for example in examples:
            tokens, labels = tokens_and_labels(example, vocabulary)
            if len(tokens) > limit:
                result.too_long += 1
            elif max(labels) != NO_LOSS:
                content.update(repr((tokens, labels)).encode())
                result.count += 1
                result.tokens += len(tokens)
                yield tokens, labels

    remaining = fitting()
    with pa.ipc.new_stream(str(path), _SCHEMA) as writer:
        while batch := list(islice(remaining, size)):
            writer.write_batch(pa.record_batch([[list(part)] for part in zip(*batch, strict=True)], schema=_SCHEMA))
    result.digest = content.hexdigest()
    return result


def _collate(rows: list[dict[str, list[list[int]]]], packs: bool) -> dict[str, Any]:
    """Build one batch's tensors: packed with shared prefixes if that saves a quarter of its tokens, or else padded."""
    [row] = rows
    examples = list(zip(row["input_ids"], row["labels"], strict=True))
    if packs and len(examples) > 1:
        tree = shared_prompts.Tree({n: (tokens[:-1], labels[1:]) for n, (tokens, labels) in enumerate(examples)})
        if len(tree.places) <= min(LONGEST_TREE, 0.75 * len(examples) * max(map(len, row["input_ids"]))):
            inputs = shared_prompts.pack([tree]).inputs
            # The trainer counts the tokens of a step only if there are `labels`, and then goes by the shifted ones.
            return inputs | {"labels": inputs["shift_labels"]}
    return DataCollatorForLanguageModeling(0)([{"input_ids": tokens, "labels": labels} for tokens, labels in examples])


def _train(run: Run, settings: SftSettings, vocabulary: Vocabulary, train: _Tokenised, held: _Tokenised) -> Checkpoint:
    """Fine-tune the model, save its adapter or its whole weights, and return the checkpoint."""
    lora = settings.method == "lora"
    model = weights.load_model(run.base, run.models.settings, frozen=lora)
    trainer = _Trainer(
        weights.with_lora(model, settings.rank, settings.seed) if lora else model,
        _arguments(run, settings, train, evaluate=bool(held.count)),
        data_collator=partial(_collate, packs=shared_prompts.can_pack(model.config.get_text_config())),
        train_dataset=Dataset.from_file(str(train.path)),
        eval_dataset=Dataset.from_file(str(held.path)) if held.count else None,
        processing_class=vocabulary.tokenizer,
    )
    history = run.train(trainer, Monitor("SFT steps", _NAMES))
    if lora:
        tensors = weights.lora_tensors(trainer.model)
        change = weights.lora_change(tensors)
        if processes.is_main():
            weights.write_adapter(run.output, tensors, run.base)
    else:
        trainer.model.config.use_cache = True
        trainer.save_model(str(run.output))
        (run.output / "training_args.bin").unlink(missing_ok=True)
        change = weights.model_change(run.output, run.base.folder) if processes.is_main() else 0
    if held.count and "heldout_loss" not in history[-1]:
        # The run was resumed from a save of its last step, which is made before that step's evaluation.
        history[-1]["heldout_loss"] = trainer.evaluate()["eval_loss"]
    seen = trainer.state.global_step * settings.batch_size * settings.accumulation * processes.count()
    metrics = {
        "heldout_loss_before": history[0].get("heldout_loss"),
        "heldout_loss_after": history[-1].get("heldout_loss"),
        "examples": train.count,
        "heldout_examples": held.count,
        "too_long": train.too_long + held.too_long,
        "steps": trainer.state.global_step,
        "tokens": round(train.tokens * min(seen / train.count, settings.epochs)),
        "weight_change": change,
    }
    return run.finish(metrics, history, whole_model=not lora)


def _arguments(run: Run, settings: SftSettings, train: _Tokenised, *, evaluate: bool) -> SFTConfig:
    """Return TRL's training arguments for these settings and this number of examples."""
    steps = settings.epochs * math.ceil(train.count / (settings.batch_size * settings.accumulation * processes.count()))
    steps = min(steps, settings.max_steps or steps)
    return run.arguments(
        SFTConfig,
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        max_steps=steps,
        learning_rate=settings.rate,
        warmup_steps=steps // 20,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=settings.accumulation,
        per_device_eval_batch_size=1,
        eval_strategy="epoch" if evaluate else "no",
        eval_on_start=evaluate and not run.last_save(),
        logging_steps=1,
        save_steps=settings.steps_between_saves,
        seed=settings.seed,
    )
