"""Content addresses and the seeds derived from them."""

import hashlib
import json
from typing import Any


def digest(*parts: Any, length: int = 16) -> str:
    """A stable hexadecimal address for JSON-serialisable values."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]


def derive_seed(*parts: Any) -> int:
    """A seed that fits the signed 32-bit field of every sampler and server."""
    return int(digest(*parts, length=8), 16) >> 1
