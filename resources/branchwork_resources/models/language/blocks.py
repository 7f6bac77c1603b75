"""Keeps track of which tokens the key-value cache holds, as a tree of blocks that rows with a common prefix share."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

BLOCK = 64


@dataclass(eq=False)
class Block:
    """One block of the cache: up to BLOCK tokens that follow those of `parent`, stored at `index`."""

    index: int
    parent: "Block | None"
    tokens: list[int] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)
    users: int = 0


@dataclass
class Chain:
    """The cache blocks that hold one row's tokens, in order. Only that row adds to the last one."""

    root: Block
    blocks: list[Block] = field(default_factory=list)
    length: int = 0

    def record(self, tokens: Sequence[int]) -> None:
        """Note that the keys and values of these tokens have now been computed."""
        for token in tokens:
            self.blocks[self.length // BLOCK].tokens.append(token)
            self.length += 1


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """Return the length of the prefix that two lists of tokens have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


class BlockTree:
    """Gives out the cache's blocks. Those that no row uses stay cached, and are evicted oldest first."""

    def __init__(self, capacity: int, copy: Callable[[int, int], None]) -> None:
        self.capacity, self._copy, self._made = capacity, copy, 0
        self._roots: defaultdict[str | None, Block] = defaultdict(lambda: Block(-1, None))
        self._idle: dict[Block, None] = {}

    @property
    def free(self) -> int:
        """The number of blocks that are unused or can be evicted."""
        return self.capacity - self._made + len(self._idle)

    def open(self, adapter: str | None, tokens: list[int]) -> Chain:
        """Start a row's chain with the longest prefix of `tokens` that is already cached."""
        chain = Chain(self._roots[adapter])
        last, length = self.longest(adapter, tokens)
        block = last.parent if length % BLOCK else last
        while block and block.parent:
            chain.blocks.insert(0, self._use(block))
            block = block.parent
        chain.length = BLOCK * len(chain.blocks)
        if length % BLOCK and self.reserve(chain, 1):
            self._copy(last.index, chain.blocks[-1].index)
            chain.record(tokens[chain.length : length])
        return chain

    def longest(self, adapter: str | None, tokens: list[int]) -> tuple[Block, int]:
        """Return the block in which the longest cached prefix of `tokens` ends, and that prefix's length."""
        best, length = self._roots[adapter], 0
        parents = [best]
        for start in range(0, len(tokens), BLOCK):
            wanted = tokens[start : start + BLOCK]
            matches = [(shared_length(wanted, child.tokens), child) for parent in parents for child in parent.children]
            for count, child in matches:
                if count and start + count > length:
                    best, length = child, start + count
            parents = [child for count, child in matches if count == BLOCK]
        return best, length

    def reserve(self, chain: Chain, count: int) -> bool:
        """Add blocks to a chain for this many more tokens, and return False if the cache has no room."""
        missing = -(-(chain.length + count) // BLOCK) - len(chain.blocks)
        if missing > self.free:
            return False
        for _ in range(missing):
            parent = chain.blocks[-1] if chain.blocks else chain.root
            parent.children.append(block := Block(self._take_index(), parent))
            chain.blocks.append(self._use(block))
        return True

    def close(self, chain: Chain) -> None:
        """Release a chain's blocks, which stay cached until their room is needed.

        Children become idle before their parents, so the oldest idle block is always a leaf.
        """
        for block in reversed(chain.blocks):
            block.users -= 1
            if not block.users:
                self._idle[block] = None

    def _use(self, block: Block) -> Block:
        """Count one more user of a cache block, so that it is not evicted."""
        block.users += 1
        self._idle.pop(block, None)
        return block

    def _take_index(self) -> int:
        """Return the index of a free block, evicting the oldest idle one if there is no other."""
        if self._made < self.capacity:
            self._made += 1
            return self._made - 1
        oldest = next(iter(self._idle))
        del self._idle[oldest]
        assert oldest.parent
        oldest.parent.children.remove(oldest)
        return oldest.index
