"""Group relative policy optimisation with the CISPO loss, as a new adapter on top of a checkpoint."""

import os
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median_high
from typing import Any

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer
from trl.trainer.utils import split_tensor_dict

from branchwork_resources.digest import derive_seed, digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import Reply, Request, families
from branchwork_resources.models.language.adapters import Adapters
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.training import processes, shared_prompts, weights
from branchwork_resources.training.checkpoint import Checkpoint
from branchwork_resources.training.inputs import GrpoSettings, Reward, Task
from branchwork_resources.training.monitor import OURS, Monitor
from branchwork_resources.training.rollouts import Sample, sampling
from branchwork_resources.training.run import Run, TrainerBase

Question = tuple[Task, Request]
"""A task, and its request as it is put to the policy."""
LEARNT_LENGTHS = 2
"""Training uses a reply's tokens only up to this many times its group's median length."""
_NAMES = {
    "reward_std": "reward_spread",
    "frac_reward_zero_std": "flat_groups",
    "kl": "kl",
    "entropy": "entropy",
    "cispo_clip_ratio": "clipped_weights",
    "grad_norm": "gradient_norm",
}


def train_grpo(
    start: Checkpoint,
    tasks: Sequence[Task],
    heldout: Sequence[Task],
    reward: Reward,
    settings: GrpoSettings,
    *,
    store: Path,
    data: Mapping[str, Any],
    models: Models | None = None,
) -> Checkpoint:
    """Train a new adapter on top of `start` to raise `reward` on `tasks`, and return a checkpoint with both adapters.

    `data` goes on the model card and into the checkpoint's address, so it must name the reward's version. Only the
    tasks that are drawn are read. The checkpoint's metrics: `reward_before` and `reward_after` (the mean over a group
    for each held-out task, with the same seeds; None with nothing held out), `varied_groups` and `cut_off` (shares of
    the whole run), `tasks`, `too_long` (prompts left out), `steps`, `tokens` (about how many all its rollouts
    read and wrote) and `weight_change`.
    """
    base = locate(start.model, start.revision)
    vocabulary = Vocabulary.of(base)
    context = families.context_length(base)
    wanted = min(len(tasks), settings.iterations * settings.prompts)
    chosen = [tasks[index] for index in random.Random(settings.seed).sample(range(len(tasks)), wanted)]
    drawn, held = _questions(chosen, vocabulary, context), _questions(heldout, vocabulary, context)
    if not drawn:
        cause = "Every prompt fills the model's context" if chosen else "There are no tasks to train on"
        raise BranchworkError(f"{cause}; check the training data and the model.")
    content = digest([_fingerprint(request) for _, request in drawn + held])
    run = Run("grpo", base, settings, data, content, store, models or Models(), parent=start.digest)
    with run.locked() as finished:
        if finished:
            return finished
        policy = _policy(run, start, settings)
        with sampling(policy, vocabulary, run, settings.rollouts, start.adapter) as sample:
            rollouts = _Rollouts(drawn, reward, sample, vocabulary, settings)
            before = rollouts.mean_reward(held, 0)
            history = run.train(_trainer(run, policy, rollouts), Monitor("GRPO iterations", _NAMES, settings.passes))
            after = rollouts.mean_reward(held, settings.iterations * settings.passes)
        tensors = weights.lora_tensors(policy)
        if processes.is_main():
            weights.write_adapter(run.output, tensors, base, start.adapter)
        replies = settings.group_size * (len(history) * settings.prompts + 2 * len(held))
        metrics = {
            "reward_before": before,
            "reward_after": after,
            "varied_groups": 1 - fmean(step["flat_groups"] for step in history),
            "cut_off": fmean(step["cut_off"] for step in history),
            "tasks": len(drawn),
            "too_long": len(chosen) + len(heldout) - len(drawn) - len(held),
            "steps": len(history),
            "tokens": round(replies * fmean([step["tokens"] for step in history if "tokens" in step] or [0])),
            "weight_change": weights.lora_change(tensors),
        }
        return run.finish(metrics, history, whole_model=False)


def _questions(tasks: Sequence[Task], vocabulary: Vocabulary, context: int) -> list[Question]:
    """Pair each task with a request whose reply fits in the context, and leave out tasks that have no room."""
    questions = []
    for task in tasks:
        request = task.request
        room = min(context - len(vocabulary.prompt(request.messages)), request.sampling.max_tokens)
        if room > 0:
            questions.append(
                (task, replace(request, sampling=request.sampling.model_copy(update={"max_tokens": room})))
            )
    return questions


def _fingerprint(request: Request) -> str:
    """Return a hash of a request's messages, grammar and sampling settings."""
    return digest(list(request.messages), request.grammar, request.sampling.model_dump())


def _policy(run: Run, start: Checkpoint, settings: GrpoSettings) -> Any:
    """Load the model to train: the base model, with the adapter of `start` and a new one.

    The first adapter is applied outside PEFT. With the new one switched off the model is then exactly `start`, which is
    the reference that TRL measures KL against. Merging it would round much of it away in bfloat16.
    """
    model = weights.load_model(run.base, run.models.settings, frozen=True).to(run.models.device)
    Adapters(model, run.base).activate(start.adapter)
    return weights.with_lora(model, settings.rank, settings.seed)


@dataclass
class _Rollouts:
    """Rollouts and their rewards, in the shapes that TRL asks for. Its prompts are indices into `tasks`."""

    tasks: list[Question]
    reward: Reward
    sample: Sample
    vocabulary: Vocabulary
    settings: GrpoSettings

    def rollout(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        """Sample and reward one reply to each prompt, and return their tokens as TRL's `rollout_func` must."""
        questions = [self.tasks[int(prompt)] for prompt in prompts]
        updates = trainer.state.global_step
        replies = self._replies(questions, updates, draw=updates)
        tokens = [self._tokens(request, reply) for (_, request), reply in zip(questions, replies, strict=True)]
        limits = learnt_lengths(prompts, [len(ids) for ids, _ in tokens])
        chosen = [[int(not given) for given in forced] for _, forced in tokens]
        measures = zip(self._measures(questions, replies), chosen, strict=True)
        return {
            "prompt_ids": [self.vocabulary.prompt(request.messages) for _, request in questions],
            "completion_ids": [ids[:limit] for (ids, _), limit in zip(tokens, limits, strict=True)],
            "env_mask": [mask[:limit] for mask, limit in zip(chosen, limits, strict=True)],
            "logprobs": None,
            "measures": [reply and reply | {"chosen_tokens": sum(mask)} for reply, mask in measures],
        }

    def score(self, measures: list[dict[str, float]], log_metric: Any, **_: Any) -> list[float | None]:
        """Log each reply's measures, and return the rewards that `rollout` computed. This is TRL's reward function."""
        for reply in measures:
            for name, value in reply.items():
                log_metric(OURS + name, float(value))
        return [reply.get("reward") for reply in measures]

    def mean_reward(self, heldout: list[Question], updates: int) -> float | None:
        """Sample a group of replies to each held-out task, and return their mean reward."""
        if not heldout:
            return None
        questions = [
            pair for pair in heldout[processes.index() :: processes.count()] for _ in range(self.settings.group_size)
        ]
        measures = self._measures(questions, self._replies(questions, updates, draw="held out"))
        return fmean(reply["reward"] for part in processes.gather(measures) for reply in part if reply)

    def _replies(self, questions: list[Question], updates: int, draw: int | str) -> list[Reply]:
        """Sample a reply to each prompt from the model in training, and fail if most of them are unusable."""
        overrides = {"temperature": self.settings.temperature, "top_p": self.settings.top_p}
        requests = [
            replace(
                request,
                sampling=request.sampling.model_copy(update=overrides),
                seed=derive_seed(self.settings.seed, draw, processes.index(), row),
            )
            for row, (_, request) in enumerate(questions)
        ]
        replies = self.sample(requests, updates)
        failed = [reply for reply in replies if not _usable(reply)]
        if len(failed) > len(replies) / 2:
            raise BranchworkError(f"Most rollouts failed: {failed[0].error}.")
        return replies

    def _measures(self, questions: list[Question], replies: list[Reply]) -> list[dict[str, float]]:
        """Return each reply's reward and other measures. One that ended in an error has none, and is not trained on."""
        rows = [row for row, reply in enumerate(replies) if _usable(reply)]
        scored = self.reward([questions[row][0] for row in rows], [replies[row] for row in rows]) if rows else []
        measures: list[dict[str, float]] = [{} for _ in replies]
        for row, values in zip(rows, scored, strict=True):
            tokens = replies[row].prompt_tokens + replies[row].decoded_tokens
            measures[row] = {**values, "cut_off": replies[row].status == "truncated", "tokens": tokens}
        return measures

    def _tokens(self, request: Request, reply: Reply) -> tuple[list[int], list[bool]]:
        """Return a reply's tokens, and for each whether the grammar forced it."""
        if reply.token_ids and _usable(reply):
            return list(reply.token_ids), list(reply.forced)
        if reply.text and _usable(reply):
            tokens, forced = self.vocabulary.replay(request, reply.text)
            return (tokens, forced) if reply.ok else (tokens[:-1], forced[:-1])
        return [self.vocabulary.end], [not reply.ok]


def learnt_lengths(groups: Sequence[str], lengths: Sequence[int]) -> list[int]:
    """Return how many tokens of each reply to train on, which is at most twice its group's median length.

    CISPO sums over tokens, so one reply that ran on would outweigh its whole group. The place where it failed to stop
    is near its beginning, so little is lost.
    """
    members = defaultdict(list)
    for group, length in zip(groups, lengths, strict=True):
        members[group].append(length)
    return [min(n, LEARNT_LENGTHS * median_high(members[group])) for group, n in zip(groups, lengths, strict=True)]


def _usable(reply: Reply) -> bool:
    """Return whether a reply can be trained on, which it can if it is valid or merely cut short."""
    return reply.status in ("ok", "truncated")


class _Trainer(TrainerBase, GRPOTrainer):
    """TRL's trainer, with each group kept together so that its prompt goes through the model once."""

    _buffered_inputs: list[dict[str, Any]]

    def _prepare_inputs(self, batch: Any) -> dict[str, Any]:
        """Return this step's share of the scored replies, sampling new ones when the last are used up."""
        parts = self.args.steps_per_generation
        if processes.count() > 1 and not self._buffered_inputs:
            self._show_what_is_trained()
        if self._step % (parts * self.num_iterations) == 0:
            self._buffered_inputs = split_tensor_dict(self._generate_and_score_completions(batch), parts)
        return self._buffered_inputs[self._step % parts]

    @torch.no_grad()
    def _show_what_is_trained(self) -> None:
        """Make one tiny forward pass with the adapter on, since FSDP2 learns the gradients' type from its first pass.

        That pass would otherwise be the reference's, in which the adapter is frozen.
        """
        tokens = torch.ones((1, 3), dtype=torch.long, device=self.accelerator.device)
        self._get_per_token_logps_and_entropies(self.model, tokens, tokens, 1)

    def _get_per_token_logps_and_entropies(
        self, model: Any, tokens: torch.Tensor, mask: torch.Tensor, width: int, batch_size: int = 0, **options: Any
    ) -> tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None]:
        """Compute the replies' log-probabilities and entropies, reading a shared prompt only once where that helps."""
        long_replies = width > tokens.shape[1] - width
        if long_replies or self.aux_loss_enabled or not shared_prompts.can_pack(self.model.config.get_text_config()):
            self._fit_in_memory(tokens.numel())
            return super()._get_per_token_logps_and_entropies(model, tokens, mask, width, batch_size, **options)
        logprobs, entropies = [], []
        for part in zip(tokens.split(batch_size or len(tokens)), mask.split(batch_size or len(mask)), strict=True):
            packed = shared_prompts.pack_groups(*part, width)
            self._fit_in_memory(packed.owner.numel())
            with self.accelerator.autocast():
                output = model(**packed.inputs, fused_lm_head=True)
            logprobs.append(packed.unpack(output.log_probs, len(part[0]), width))
            entropies.append(packed.unpack(output.entropy, len(part[0]), width))
        return torch.cat(logprobs), torch.cat(entropies), None


def _trainer(run: Run, policy: Any, rollouts: _Rollouts) -> _Trainer:
    """Build TRL's trainer with the CISPO loss, and with our own sampling and reward."""
    settings = rollouts.settings
    parts, rows = settings.parts(processes.count())
    arguments = run.arguments(
        GRPOConfig,
        loss_type="cispo",
        # CISPO caps the importance weight at `epsilon_high` itself, and ignores `epsilon`. A cap of 0.2 would
        # shrink every policy gradient fivefold and leave the KL term at full strength.
        epsilon_high=1 + settings.clip,
        beta=settings.kl,
        scale_rewards="none" if settings.advantage == "mean" else "group",
        temperature=settings.temperature,
        learning_rate=settings.learning_rate,
        lr_scheduler_type="constant",
        num_generations=settings.group_size,
        per_device_train_batch_size=rows,
        gradient_accumulation_steps=parts,
        # What TRL calls iterations are the updates made from one set of rollouts.
        num_iterations=settings.passes,
        max_steps=settings.iterations * settings.passes,
        logging_steps=settings.passes,
        save_steps=settings.passes,
        shuffle_dataset=False,
        disable_dropout=True,
        seed=settings.seed,
    )
    schedule = islice(cycle(range(len(rollouts.tasks))), settings.iterations * settings.prompts)
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    return _Trainer(
        policy,
        rollouts.score,
        arguments,
        train_dataset=Dataset.from_dict({"prompt": [str(index) for index in schedule]}),
        processing_class=rollouts.vocabulary.tokenizer,
        rollout_func=rollouts.rollout,
    )
