"""Scalar arithmetic as data: the one form in which functions and densities are handed around.

BUGS expressions and PyMC's log densities both become terms over a few dozen primitives.
NumPy, the machine-code compiler and PyTensor each then need only those primitives.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Term:
    """A primitive applied to other terms, a `number`, or an `input` standing for `payload`."""

    operator: str
    operands: tuple[Term, ...] = ()
    payload: Hashable = None


def number(value: float) -> Term:
    # As text, so that NaN equals itself and 0.0 differs from -0.0.
    return Term("number", payload=repr(float(value)))


def placeholder(payload: Hashable) -> Term:
    return Term("input", payload=payload)


def apply(operator: str, *operands: Term | float) -> Term:
    return Term(operator, tuple(x if isinstance(x, Term) else number(x) for x in operands))


def in_order(terms: Iterable[Term]) -> list[Term]:
    """The terms and all that they use, each once and after its operands."""
    done: dict[Term, None] = {}
    pending = list(terms)[::-1]
    while pending:
        waiting = [operand for operand in pending[-1].operands if operand not in done]
        if waiting:
            pending += waiting[::-1]
        else:
            done[pending.pop()] = None
    return list(done)


# ("number", "2.0"), or a primitive's name and the slots of its operands.
type Step = tuple[str, str | tuple[int, ...]]


@dataclass(frozen=True)
class Formula:
    """Terms in normal form, equal when their arithmetic is. Inputs fill the first slots, and
    each step fills the next one. Truth is 1 and falsehood 0."""

    inputs: int
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    @classmethod
    def of(cls, outputs: Sequence[Term], inputs: Sequence[Hashable]) -> Formula:
        """The formula for some terms, given their placeholders' payloads in argument order."""
        input_slots = {payload: slot for slot, payload in enumerate(inputs)}
        steps: dict[Step, int] = {}
        slots: dict[Term, int] = {}
        for term in in_order(outputs):
            if term.operator == "input":
                slots[term] = input_slots[term.payload]
                continue
            detail = tuple(slots[x] for x in term.operands) if term.operands else str(term.payload)
            slots[term] = steps.setdefault((term.operator, detail), len(inputs) + len(steps))
        return cls(len(inputs), tuple(steps), tuple(slots[term] for term in outputs))

    def run[T](
        self,
        arguments: Sequence[T],
        constant: Callable[[float], T],
        primitive: Callable[..., T],
    ) -> list[T]:
        """Work the formula out in any arithmetic: `primitive(name, *operands)` does one step."""
        slots = list(arguments)
        for operator, detail in self.steps:
            if isinstance(detail, str):
                slots.append(constant(float(detail)))
            else:
                slots.append(primitive(operator, *[slots[slot] for slot in detail]))
        return [slots[slot] for slot in self.outputs]

    def __call__(self, *arguments: Term) -> Term:
        """The first output, as a term of other terms."""
        return self.run(arguments, number, apply)[0]
