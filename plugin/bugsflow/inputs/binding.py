"""Match the data to the names that a model uses."""

from dataclasses import replace

from bugsflow.errors import InputError
from bugsflow.inputs.data import Data
from bugsflow.inputs.table import listed, lookalikes, matching_names
from bugsflow.language.statements import all_statements, expressions_of, names_read
from bugsflow.language.tree import (
    Deterministic,
    Loop,
    Program,
    Statement,
    Stochastic,
    Variable,
    parts,
)


def bind(data: Data, program: Program) -> Data:
    """The data under the model's spelling of its columns. Raises the fault of any that it uses."""
    statements = list(all_statements((*program.data, *program.model)))
    targets = [s.target for s in statements if isinstance(s, Stochastic | Deterministic)]
    reads = [expression for statement in statements for expression in expressions_of(statement)]
    expressions = [*program.declarations, *targets, *reads]
    used = {part.name: part for e in expressions for part in parts(e) if isinstance(part, Variable)}
    spellings = _spellings(data, statements, used) if data.lines else {}
    # If the model finds nothing at all in the data, a column that was misread may be why.
    finds_nothing = not spellings and used.keys().isdisjoint(data.origins)
    for name, fault in data.faults.items():
        if name in used or name in spellings or finds_nothing:
            raise fault

    def respelt[T](values: dict[str, T]) -> dict[str, T]:
        return {spellings.get(name, name): value for name, value in values.items()}

    told = [
        f"{data.origins[old]}: read the column {old} as {new}" for old, new in spellings.items()
    ]
    for name, labels in respelt(data.labels).items():
        told += lookalikes(name, labels) if name in used else ()
    return replace(
        data,
        arrays=respelt(data.arrays),
        labels=respelt(data.labels),
        origins=respelt(data.origins),
        lines=respelt(data.lines),
        logical=frozenset(spellings.get(name, name) for name in data.logical),
        notes=tuple(dict.fromkeys([*data.notes, *told])),
    )


def _spellings(
    data: Data, statements: list[Statement], used: dict[str, Variable]
) -> dict[str, str]:
    """The model's name for each column that differs from one only in case or spacing."""
    random = {s.target.name for s in statements if isinstance(s, Stochastic)}
    defined = {s.target.name for s in statements if isinstance(s, Deterministic)} - random
    defined |= {s.counter for s in statements if isinstance(s, Loop)}
    # What the model reads again could as well be latent: `z[i]` beside a column `Z`.
    read = set().union(*map(names_read, statements))
    observes = any(name in data.origins for name in random)
    spare = [name for name in data.lines if name not in used]
    spellings: dict[str, str] = {}
    for name, variable in used.items():
        if name in data.origins or name in defined or not (found := matching_names(name, spare)):
            continue
        if len(variable.indices) > 1 or (name in random and not variable.indices):
            continue
        if len(found) > 1 or found[0] in spellings or (name in random & read and observes):
            raise InputError(
                f"the model has {name}, but {data.origins[found[0]]} has {listed(found)}",
                "If they are the same thing, spell them alike. If not, rename one of them.",
                variable.span,
            )
        spellings[found[0]] = name
    return spellings
