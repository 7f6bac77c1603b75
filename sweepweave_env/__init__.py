"""Sweepweave's prompts and rubric as a verifiers environment, whose ID is `sweepweave-env`.

verifiers finds an environment only as a top-level package, and reads its parts from `__all__`.
"""

from sweepweave_env.harness import WritingHarness
from sweepweave_env.taskset import StoryworldEnv, StoryworldTaskset

__all__ = ["StoryworldEnv", "StoryworldTaskset", "WritingHarness"]
