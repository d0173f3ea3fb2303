"""A model's data: arrays by name, with what is needed to speak of them in the user's terms."""

from dataclasses import dataclass, field

from bugsflow.arrays import Floats, Integers
from bugsflow.errors import InputError


@dataclass(frozen=True)
class Data:
    # Indexed as in BUGS but from 0. A scalar is 0-d (or of size 1); NaN is missing.
    arrays: dict[str, Floats] = field(default_factory=dict)
    # For a coded text column: the labels of codes 1, 2, ...
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Where each name came from: a file's name, or `--set`.
    origins: dict[str, str] = field(default_factory=dict)
    # For a table's column: the line of each value in its file.
    lines: dict[str, Integers] = field(default_factory=dict)
    # Names that hold nothing usable, each with the error to raise if the model uses it.
    faults: dict[str, InputError] = field(default_factory=dict)
    # Names that `--set` has read, which are of use even if the model does not name them.
    consumed: set[str] = field(default_factory=set)
    # What reading left out or found odd, to show to the user.
    notes: tuple[str, ...] = ()
    # Names whose 1s and 0s were TRUE and FALSE.
    logical: frozenset[str] = frozenset()
