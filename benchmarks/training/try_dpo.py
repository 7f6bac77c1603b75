"""`python benchmarks/training/try_dpo.py [BATCH]` tries TRL's DPO on a batch's stored pairs, after its SFT.

It prints the reward on the steps and seeds that GRPO is measured on, to set beside `reward_before` and `reward_after`.
"""

import sys
import tempfile

from datasets import Dataset
from trl import DPOConfig, DPOTrainer

from branchwork_resources.models.language import families
from branchwork_resources.models.language.adapters import Adapters
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from branchwork_resources.training import grpo, rollouts, weights
from branchwork_resources.training.run import TrainerBase
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.publishing.export.conversations import preference_rows
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.plan import plan_training
from sweepweave_assets.training.reward import reward
from sweepweave_assets.training.steps import sample_tasks
from sweepweave_assets.training.worlds import split_worlds
from tests.tools.clients import models, tables


class _Trainer(TrainerBase, DPOTrainer):
    pass


def try_dpo(batch_id: str) -> str:
    plan, start = (
        plan_training(tables, models, batch_id, WorldBatches(tables).load(batch_id)),
        checkpoints.latest(tables, batch_id, "sft"),
    )
    split, base = split_worlds(tables, plan), locate(start.model, start.revision)
    pairs, vocabulary = list(preference_rows(tables, map(vars, split.training))), Vocabulary.of(base)
    model = weights.load_model(base, Settings(), frozen=True)
    Adapters(model, base).activate(start.adapter)
    policy = weights.with_lora(model, plan.grpo.rank, plan.grpo.seed)
    with tempfile.TemporaryDirectory() as folder:
        small = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2, "gradient_checkpointing": False}
        plain = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "max_length": None}
        options = DPOConfig(folder, learning_rate=plan.grpo.learning_rate, num_train_epochs=1, **small, **plain)
        _Trainer(
            policy, None, options, train_dataset=Dataset.from_list(pairs), processing_class=vocabulary.tokenizer
        ).train()
    tasks = sample_tasks(tables, split.held_out, plan.held_out_steps, plan.grpo.seed)
    held = grpo._questions(tasks, vocabulary, families.context_length(base))

    def sample(requests: list, _: int) -> list:
        return rollouts._from_live_weights(policy.get_base_model(), vocabulary, requests)

    after = grpo._Rollouts([], reward, sample, vocabulary, plan.grpo).mean_reward(held, 0)
    return f"After DPO on {len(pairs)} pairs, the held-out reward is {after:.3f}."


if __name__ == "__main__":
    print(try_dpo(sys.argv[1] if sys.argv[1:] else "measured"))
