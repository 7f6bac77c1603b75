"""Which tokens the cache holds: a tree of blocks, in which rows with a common prefix share it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

BLOCK = 64


@dataclass(eq=False)
class Block:
    """Up to BLOCK tokens that follow those of `parent`. `index` is where their keys and values are stored."""

    index: int
    parent: "Block | None"
    tokens: list[int] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)
    users: int = 0


@dataclass
class Chain:
    """The blocks of one row. Only that row adds to the last one."""

    root: Block
    blocks: list[Block] = field(default_factory=list)
    length: int = 0

    def record(self, tokens: Sequence[int]) -> None:
        for token in tokens:
            self.blocks[self.length // BLOCK].tokens.append(token)
            self.length += 1


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


class BlockTree:
    """Blocks that no row uses are kept for their prefixes, and given up oldest first."""

    def __init__(self, capacity: int, copy: Callable[[int, int], None]) -> None:
        self.capacity, self._copy, self._made = capacity, copy, 0
        self._roots: defaultdict[str | None, Block] = defaultdict(lambda: Block(-1, None))
        self._idle: dict[Block, None] = {}

    @property
    def free(self) -> int:
        return self.capacity - self._made + len(self._idle)

    def open(self, adapter: str | None, tokens: list[int]) -> Chain:
        """A chain that holds the longest prefix of `tokens` that is already computed."""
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
        """The length of the longest computed prefix, and the block in which it ends."""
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
        """Make room in the chain for this many more tokens, if there is any."""
        missing = -(-(chain.length + count) // BLOCK) - len(chain.blocks)
        if missing > self.free:
            return False
        for _ in range(missing):
            parent = chain.blocks[-1] if chain.blocks else chain.root
            parent.children.append(block := Block(self._take_index(), parent))
            chain.blocks.append(self._use(block))
        return True

    def close(self, chain: Chain) -> None:
        """Children become idle before their parents, so the oldest idle block is always a leaf."""
        for block in reversed(chain.blocks):
            block.users -= 1
            if not block.users:
                self._idle[block] = None

    def _use(self, block: Block) -> Block:
        block.users += 1
        self._idle.pop(block, None)
        return block

    def _take_index(self) -> int:
        if self._made < self.capacity:
            self._made += 1
            return self._made - 1
        oldest = next(iter(self._idle))
        del self._idle[oldest]
        assert oldest.parent
        oldest.parent.children.remove(oldest)
        return oldest.index
