"""The names under which a pipeline's assets, jobs and resources appear in a Dagster project."""

from dataclasses import dataclass

import dagster as dg


@dataclass(frozen=True)
class Namespace:
    """Prefixes that keep our names apart from a host project's. Branchwork's own code locations use none."""

    key_prefix: tuple[str, ...] = ()
    resource_prefix: str = ""

    def key(self, key: dg.AssetKey) -> dg.AssetKey:
        """Return an asset's key with this namespace's prefix."""
        return key.with_prefix(list(self.key_prefix))

    def name(self, name: str) -> str:
        """Return the name of a job or a sensor with this namespace's prefix."""
        return "_".join([*self.key_prefix, name])

    def resource(self, key: str) -> str:
        """Return a resource's key with this namespace's prefix."""
        return self.resource_prefix + key


PLAIN = Namespace()
