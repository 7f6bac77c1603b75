"""Python's collector of cycles, for steps that parse many worlds."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A parsed world is tens of thousands of objects with no cycle, which by default set off a search every 700.

    It is not for training, where a cycle may hold a tensor.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
