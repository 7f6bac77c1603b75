"""Content addresses and the seeds derived from them."""

import hashlib
import json
from pathlib import Path
from types import ModuleType
from typing import Any


def digest(*parts: Any, length: int = 16) -> str:
    """A stable hexadecimal address for JSON-serialisable values."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(*packages: ModuleType) -> str:
    """A code version that follows the packages' source, so that no change to them can go unnoticed."""
    files = [path for package in packages for path in sorted(Path(package.__path__[0]).glob("*.*"))]
    return digest([path.read_text(encoding="utf-8") for path in files if path.suffix in (".py", ".json")], length=12)


def derive_seed(*parts: Any) -> int:
    """A seed that fits the signed 32-bit field of every sampler and server."""
    return int(digest(*parts, length=8), 16) >> 1
