"""The Dagster resource through which assets run their GPU steps."""

from collections.abc import Callable
from typing import Any, Literal

import dagster as dg

Step = Literal["generation", "embedding", "sft", "grpo", "evaluation"]


class Compute(dg.ConfigurableResource):
    """Runs GPU steps."""

    def run(
        self, context: dg.AssetExecutionContext, step: Step, function: Callable[..., dict[str, Any]], **arguments: Any
    ) -> dict[str, Any]:
        """Call a module-level function whose arguments and result are JSON, and which stores its own output."""
        return function(**arguments)
