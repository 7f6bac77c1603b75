"""Clients that follow the environment, which each test sets up for itself."""

from branchwork_resources.models.client import Models
from branchwork_resources.settings import Settings
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors


def _following(kind):
    """It has the name of the real class, which is what another process builds in its place."""
    members = {"__init__": lambda _: None, "settings": property(lambda _: Settings()), "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members)()


tables, models, vectors = map(_following, (Tables, Models, Vectors))
