"""Where a GPU step runs."""

from resources.compute.resource import Compute, Step

__all__ = ["Compute", "Step"]
