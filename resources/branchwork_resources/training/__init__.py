"""One SFT and one GRPO routine for every pipeline. Importing this package loads no torch; its routines do.

    from branchwork_resources.training.grpo import train_grpo
    from branchwork_resources.training.sft import train_sft

    sft = train_sft(model_name, examples, heldout_examples, SftSettings(rank=64), store=folder, data=versions)
    grpo = train_grpo(sft, tasks, heldout_tasks, reward, GrpoSettings(rank=4), store=folder, data=versions)
    with models.open(grpo.model, grpo.revision) as model:
        model.complete([Request(messages, adapter=grpo.adapter)])

Each routine writes a `Checkpoint` under `store`, in a folder named for all that went into it. Called again with the
same inputs, it returns the finished checkpoint or resumes the unfinished one. The module `launch` runs a
function that calls them on several GPUs.
"""

from branchwork_resources.training.checkpoint import Checkpoint
from branchwork_resources.training.health import Finding, check_training
from branchwork_resources.training.inputs import Example, GrpoSettings, Reward, SftSettings, Task

__all__ = ["Checkpoint", "Example", "Finding", "GrpoSettings", "Reward", "SftSettings", "Task", "check_training"]
