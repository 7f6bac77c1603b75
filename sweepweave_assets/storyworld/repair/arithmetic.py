"""Puts any script in terms of the operators on which the engine's two players agree.

The engine has no sum, product or numeric choice, and clamps its constants, but never a pointer's coefficient. So:

    a + b          = Mean(2a, 2b)
    a * b          = Blend(-b, b, a)
    a if c else b  = Blend(b, a, w), where w is the margin by which c holds, magnified and then cut to ±1
    a large number = a pointer to a value that never changes, times a coefficient

Sums are padded and scaled by powers of two only, which floating point does exactly: what tied before ties after.
"""

from collections.abc import Sequence
from math import prod

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld.model import BOUND, FALSE, ZERO, Constant, Operation, Read, Script, SpoolActive, World
from sweepweave_assets.storyworld.player import OPERATIONS
from sweepweave_assets.storyworld.scripts import COMPARISONS, op

UNIT = 0.5  # the value that never changes

STEP = "A condition inside a number became a steep ramp, which differs only within 3e-9 of its threshold"
FIXED = "A number cannot depend on an event or a spool, so that condition is fixed as it stands at the start"

_INVENTED = ("add", "multiply", "equals", "if")
_GAIN = 1024.0  # applied three times, since one coefficient of a billion could be neither read nor edited
_SCALES = [2.0**-halvings for halvings in range(60)]
_MOST_ELEMENTS = 200_000
_ONE = Constant(1.0)


def fits(script: Script) -> bool:
    """Return whether a script uses only the engine's own operators, and constants within its bounds."""
    if isinstance(script, Operation):
        return script.operator not in _INVENTED and all(map(fits, script.operands))
    return not isinstance(script, Constant) or isinstance(script.value, bool) or abs(script.value) <= BOUND


def _folded(script: Script) -> Script:
    """Simplify a script by computing every part of it that is constant."""
    if not isinstance(script, Operation):
        return script
    operands = tuple(map(_folded, script.operands))
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands):
        value = OPERATIONS[script.operator](*values)
        return Constant(value.item() if hasattr(value, "item") else value)
    if script.operator == "if" and isinstance(operands[0], Constant):
        return operands[1] if operands[0].value else operands[2]
    return Operation(script.operator, operands)


def _either(condition: Script, then: Script, otherwise: Script) -> Script:
    """Write `then if condition else otherwise`, for truth values, with only And, Or and Not."""
    return op("or", op("and", condition, then), op("and", op("not", condition), otherwise))


def _split(operands: Sequence[Script]) -> tuple[list[Script], list[float]]:
    """Separate a list of operands into those that vary and the values of those that are constant."""
    constants = [operand.value for operand in operands if isinstance(operand, Constant)]
    return [operand for operand in operands if not isinstance(operand, Constant)], constants


class Rewriter:
    """Rewrites scripts with only the engine's operators. `inexact` says how the latest one is approximate."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.unit = len(world.slots)  # the slot that the repair adds if a script reads it
        self.inexact: dict[str, None] = {}
        self._elements = 0

    def _begin(self) -> None:
        """Reset the record of approximations and the count of elements, for a new script."""
        self.inexact, self._elements = {}, 0

    def _spend(self, script: Script) -> Script:
        """Count one element against the size limit, since nested products and choices grow exponentially."""
        self._elements += 1
        if self._elements > _MOST_ELEMENTS:
            raise BranchworkError("A script nests too many products or conditions to be rewritten; simplify it.")
        return script

    def number(self, script: Script, scale: float = 1.0) -> Script:
        """Rewrite a numeric script, multiplied by `scale`, with only the engine's operators."""
        self._begin()
        return script if scale == 1 and fits(script) else self._held(self._scaled(_folded(script), scale))

    def boolean(self, script: Script) -> Script:
        """Rewrite a condition with only the engine's operators."""
        self._begin()
        return script if fits(script) else self._boolean(_folded(script))

    def common_scale(self, scripts: Sequence[Script]) -> float:
        """Return the largest power of two, up to 1, that brings all these scripts' constants within the bounds."""
        return min((self._scale_for(script) for script in scripts if not fits(script)), default=1.0)

    def _scale_for(self, script: Script) -> float:
        """Return the largest power of two, up to 1, that brings one script's constants within the bounds."""
        script, spent = _folded(script), self._elements
        for scale in _SCALES:
            self._elements = 0
            if fits(self._scaled(script, scale)):
                self._elements += spent
                return scale
        return 1.0

    def _boolean(self, script: Script) -> Script:
        """Rewrite a simplified condition, replacing its choices and equalities and scaling its comparisons."""
        self._spend(script)
        if not isinstance(script, Operation):
            return script
        name, operands = script.operator, script.operands
        if name == "if":
            return self._boolean(_either(*operands))
        if name not in (*COMPARISONS, "equals"):
            return op(name, *map(self._boolean, operands))
        for side, operand in enumerate(operands):
            if isinstance(operand, Operation) and operand.operator == "if":
                condition, *branches = operand.operands
                cases = [op(name, *operands[:side], branch, *operands[side + 1 :]) for branch in branches]
                return self._boolean(_folded(_either(condition, *cases)))
        scale = self.common_scale(operands)
        sides = [self._held(self._scaled(operand, scale)) for operand in operands]
        return op("and", op("gte", *sides), op("lte", *sides)) if name == "equals" else op(name, *sides)

    def _held(self, script: Script) -> Script:
        """Replace each constant that the engine would clamp with a multiple of the value that never changes."""
        if isinstance(script, Operation):
            return Operation(script.operator, tuple(map(self._held, script.operands)))
        return script if fits(script) or not isinstance(script, Constant) else Read(self.unit, script.value / UNIT)

    def _scaled(self, script: Script, by: float) -> Script:
        """Rewrite `by` times a numeric script with the engine's operators. Its constants may still pass the bounds."""
        match self._spend(script):
            case Constant(value):
                return Constant(value * by + 0.0)
            case Read(slot, coefficient):
                return Read(slot, coefficient * by)
            case Operation("negate", (inner,)):
                return self._scaled(inner, -by)
            case Operation("abs", (inner,)):
                size = op("abs", self._scaled(inner, abs(by)))
                return op("negate", size) if by < 0 else size
            case Operation("mean" | "max" | "min" as name, operands):
                flipped = {"max": "min", "min": "max"}.get(name, name) if by < 0 else name
                return op(flipped, *(self._scaled(operand, by) for operand in operands))
            case Operation("add", operands):
                return self._sum(operands, by)
            case Operation("multiply", operands):
                return self._product(operands, by)
            case Operation("blend", (x, y, weight)):
                return op("blend", self._scaled(x, by), self._scaled(y, by), self._held(self._scaled(weight, 1)))
            case Operation("nudge", (x, d)) if by == 1:
                return op("nudge", self._held(self._scaled(x, 1)), self._held(self._scaled(d, 1)))
            case Operation("nudge", (x, d)):
                moved = op("add", op("multiply", _folded(op("add", _ONE, op("negate", op("abs", d)))), x), d)
                return self._scaled(op("max", op("min", moved, Constant(BOUND)), Constant(-BOUND)), by)
            case Operation("if", (condition, then, otherwise)):
                weight = op("max", op("min", self._margin(condition), _ONE), Constant(-1.0))
                return self._scaled(_folded(op("blend", otherwise, then, weight)), by)
        raise AssertionError(f"not a number: {script}")

    def _sum(self, operands: Sequence[Script], by: float) -> Script:
        """Write `by` times a sum as a mean, since the engine has no addition."""
        terms, constants = _split(operands)
        if sum(constants):
            terms.append(Constant(sum(constants)))
        if len(terms) == 1:
            return self._scaled(terms[0], by)
        width = 1 << (len(terms) - 1).bit_length()
        return op("mean", *(self._scaled(term, by * width) for term in terms), *[ZERO] * (width - len(terms)))

    def _product(self, operands: Sequence[Script], by: float) -> Script:
        """Write `by` times a product as a blend, since the engine has no multiplication."""
        factors, constants = _split(operands)
        by *= prod(constants)
        if len(factors) == 1:
            return self._scaled(factors[0], by)
        weight, rest = self._held(self._scaled(factors[0], 1)), op("multiply", *factors[1:])
        return op("blend", self._scaled(rest, -by), self._scaled(rest, by), weight)

    def _margin(self, condition: Script) -> Script:
        """Turn a condition into a number that is at least 1 where it holds, and at most -1 where it does not."""
        match self._spend(condition):
            case Operation("and" | "or" as name, operands):
                return op("min" if name == "and" else "max", *map(self._margin, operands))
            case Operation("not", (inner,)):
                return op("negate", self._margin(inner))
            case Operation("if", operands):
                return self._margin(_either(*operands))
            case Operation("equals", operands):
                return op("min", self._margin(op("gte", *operands)), self._margin(op("lte", *operands)))
            case Operation(name, (x, y)):
                self.inexact[STEP] = None
                slope = _GAIN if name in ("gt", "gte") else -_GAIN
                margin = op("add", op("multiply", x, Constant(slope)), op("multiply", y, Constant(-slope)))
                for _ in range(2):
                    margin = op("blend", Constant(-_GAIN), Constant(_GAIN), margin)
                return op("add", margin, Constant(2.0 if name in ("gte", "lte") else -2.0))
            case Constant(holds):
                return Constant(1.0 if holds else -1.0)
        self.inexact[FIXED] = None
        active = isinstance(condition, SpoolActive) and self.world.spools[condition.spool].starts_active
        return self._margin(Constant(True) if active else FALSE)
