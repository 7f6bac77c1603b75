"""Where a GPU step runs."""

from resources.compute.cluster import Step
from resources.compute.resource import Compute

__all__ = ["Compute", "Step"]
