"""Where a GPU step runs."""

from branchwork_resources.compute.cluster import Step
from branchwork_resources.compute.resource import Compute

__all__ = ["Compute", "Step"]
