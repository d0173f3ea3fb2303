"""Lists of rows to run, as calls to their kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.graph.rows import NONE, Rows
from bugsflow.native.abreast import FEWEST_ABREAST, gains_abreast
from bugsflow.native.compiler import kernel_address
from bugsflow.native.jit import bare, call_for_each, call_kernel, compiled, inlined, lean
from bugsflow.native.operations import Abreast, Fold, Operation


class Code(NamedTuple):
    """Programs laid end to end. Program p is the calls `first_call[p]` to `first_call[p + 1]`,
    and call c runs `kernel[c]` on the rows that start at `starts[first_row[c]:first_row[c + 1]]`.
    """

    table: Integers
    starts: Integers
    first_row: Integers
    kernel: Integers
    first_call: Integers


def kernels_of(operations: Sequence[Operation], used: Integers) -> Integers:
    """The kernel for each of the operations numbered `used`, compiled if need be."""
    addresses = np.zeros(len(operations), dtype=np.int64)
    for number in np.flatnonzero(np.bincount(used)).tolist():
        addresses[number] = kernel_address(operations[number])
    return addresses[used]


def assemble(
    rows: Rows,
    operations: Sequence[Operation],
    listed: Integers,
    sizes: Sequence[int] | Integers,
    *,
    often: bool = False,
) -> Code:
    """Programs that run the `listed` rows in order: `sizes[0]` in the first, and so on.

    Those that will run `often` take rows abreast where they can, which may change last digits.
    """
    ends = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    kinds = rows.operation[listed]
    opens_call = np.ones(len(listed) + 1, dtype=bool)
    opens_call[1:-1] = kinds[1:] != kinds[:-1]
    opens_call[ends] = True
    first_row = np.flatnonzero(opens_call)
    used = kinds[first_row[:-1]]
    if often:
        abreast = _can_go_abreast(rows, operations, listed, first_row)
        used = used + len(operations) * abreast
        operations = [*operations, *map(Abreast, operations)]  # type: ignore[arg-type]
    kernel = kernels_of(operations, used)
    return Code(rows.table, rows.start[listed], first_row, kernel, np.searchsorted(first_row, ends))


def _can_go_abreast(
    rows: Rows, operations: Sequence[Operation], listed: Integers, first_row: Integers
) -> Flags:
    leaders = listed[first_row[:-1]]
    kinds = rows.operation[leaders]
    gains = np.array([gains_abreast(operation) for operation in operations], dtype=bool)[kinds]
    is_fold = np.array([isinstance(each, Fold) for each in operations], dtype=bool)[kinds]
    lengths = np.where(is_fold, rows.table[rows.start[leaders]], np.diff(first_row))
    able = gains & (lengths >= FEWEST_ABREAST)
    if (doubtful := able & ~is_fold).any():
        able &= ~_reads_own_outputs(rows, listed.astype(np.int32), first_row, doubtful)
    return able


@compiled
def _reads_own_outputs(rows: Rows, listed: Integers, first_row: Integers, among: Flags) -> Flags:
    size = 0
    for row in listed:
        for at in range(rows.first_output[row], rows.start[row + 1]):
            size = max(size, rows.table[at] + 1)
    writer, found = np.full(size, NONE, dtype=np.int32), np.zeros(len(among), dtype=np.bool_)
    for call in range(len(among)):
        if among[call]:
            for row in listed[first_row[call] : first_row[call + 1]]:
                for at in range(rows.first_input[row], rows.start[row + 1]):
                    found[call] |= writer[rows.table[at]] == call
                for at in range(rows.first_output[row], rows.first_input[row]):
                    writer[rows.table[at]] = call
    return found


@inlined
def run(code: Code, values: Floats, program: int) -> float:
    """Run a program, and give the sum of its log densities."""
    first_call, first_row, kernel = bare(code.first_call), bare(code.first_row), bare(code.kernel)
    total = 0.0
    for call in range(first_call[program], first_call[program + 1]):
        first, count = first_row[call], first_row[call + 1] - first_row[call]
        total += call_kernel(kernel[call], values, code.table, code.starts, first, count)
    return total


@lean
def run_each(code: Code, values: Floats, program: int, results: Floats) -> float:
    """Run a program of densities, and keep each row's for one of the observations it counts."""
    total, offset = 0.0, code.first_row[code.first_call[program]]
    for call in range(code.first_call[program], code.first_call[program + 1]):
        first, count = code.first_row[call], code.first_row[call + 1] - code.first_row[call]
        kernel, each = code.kernel[call], results[first - offset :]
        total += call_for_each(kernel, values, code.table, code.starts, first, count, each)
    return total
