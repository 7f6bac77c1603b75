"""Running GPU steps on this machine or in Kubernetes pods."""

from branchwork_resources.compute.cluster import Step
from branchwork_resources.compute.resource import Compute

__all__ = ["Compute", "Step"]
