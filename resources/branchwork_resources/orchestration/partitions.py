"""The partitions of a pipeline that works in batches."""

from typing import Any, Self

import dagster as dg

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.batches.store import Batches
from branchwork_resources.errors import BranchworkError


class BatchPartitions(dg.DynamicPartitionsDefinition):
    """One partition for each batch.

    Any valid batch ID may be launched, so that one `dagster asset materialize` can define a batch and run it. The
    `batch_definition` asset then adds the partition, or refuses an ID that nothing defines.
    """

    batches: type[Batches[Any]]

    @classmethod
    def of(cls, batches: type[Batches[Any]], name: str) -> Self:
        """Return the partitions definition for the batches that this class of store holds."""
        partitions = cls(name=name)
        partitions.batches = batches
        return partitions

    def __repr__(self) -> str:
        """Return the repr of a plain dynamic partitions definition. Dagster compares definitions by hashing it."""
        return repr(dg.DynamicPartitionsDefinition(name=self.name))

    def has_partition_key(self, partition_key: str, *args: Any, **kwargs: Any) -> bool:
        """Accept any valid batch ID as a partition, whether or not Dagster has been told of it."""
        try:
            return bool(check_batch_id(partition_key))
        except BranchworkError:
            return super().has_partition_key(partition_key, *args, **kwargs)
