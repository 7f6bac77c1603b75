"""The vector store: Milvus Lite, shared by every process of a home, or the Milvus server that the settings name.

It is an index and never the only copy of anything. A store that cannot be reached raises `TransientError`.
"""

from branchwork_resources.storage.vectors.client import Vectors
from branchwork_resources.storage.vectors.collection import Collection, Hit
from branchwork_resources.storage.vectors.filters import Contains, Where
from branchwork_resources.storage.vectors.lite import stop_server

__all__ = ["Collection", "Contains", "Hit", "Vectors", "Where", "stop_server"]
