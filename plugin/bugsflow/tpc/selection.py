"""Take a curve's measurements from a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugsflow.arrays import Flags, Floats
from bugsflow.errors import InputError
from bugsflow.inputs.columns import evaluate_column, is_bare_name
from bugsflow.inputs.table import Table, left_out, listed
from bugsflow.inputs.vectraits_columns import citations
from bugsflow.language.parser import parse_expression
from bugsflow.language.tree import Variable, parts
from bugsflow.tpc.checks import refuse_rows
from bugsflow.tpc.groupings import grouping_of, random_groupings
from bugsflow.tpc.measurements import Grouping, Measurements, TooLittleData

LINKS = ("identity", "reciprocal")

# Far beyond the range of life: such a value is in kelvin, or a code for a missing value.
_COLDEST, _HOTTEST = -90, 150
_MISSING_CODES = (-99, -999, -9999, -99999)
_TRAIT_NAME = re.compile(r"(original|standardi[sz]ed)?trait(name|type|label)")
_UNIT = re.compile(r"((original|standardi[sz]ed)?(trait|rate|value)|.*temp(erature)?)?units?")


@dataclass(frozen=True)
class Selection:
    """What the columns of a table mean. Each text is a column's name, or an expression."""

    temp: str
    trait: str
    trials: str | None = None
    se: str | None = None
    sample_size: str | None = None
    censored: str | None = None
    never: Sequence[float] = ()
    link: str = "identity"
    pooled_by: Sequence[str] = ()
    random: Sequence[str] | Mapping[str, Sequence[str] | None] = ()

    @property
    def extras(self) -> dict[str, str]:
        names = ("trials", "se", "sample_size", "censored")
        return {name: text for name in names if (text := getattr(self, name)) is not None}


def measurements_of(table: Table, selection: Selection) -> Measurements:
    _check_options(selection)
    trait, coded = _trait_values(table, selection)
    extras = {
        name: evaluate_column(table, text, f"--{name.replace('_', '-')}")
        for name, text in selection.extras.items()
    }
    # Where nothing developed there is no mean, so a table gives no error or sample of it.
    for name, values in extras.items():
        given = values > 0
        typical = np.median(values[given]) if name == "sample_size" and given.any() else 0
        values[coded & ~given] = typical
    columns = {"trait": trait, "temp": evaluate_column(table, selection.temp, "--temp"), **extras}
    usable, notes = _usable(table, columns, selection)
    if (coded := coded & usable).any():
        lines = f"line{'s' * (int(coded.sum()) > 1)} {listed(np.sort(table.lines[coded]), 5)}"
        notes.append(f"{table.name}: {coded.sum():,} of the rows count as never ({lines})")

    group = grouping_of(table, selection.pooled_by, "--by") if selection.pooled_by else None
    random = random_groupings(table, selection.random, selection.pooled_by)
    found = Measurements(
        # Adding zero turns -0.0 into 0.0, which sorts as its equal but would change the fit's hash.
        **{name: values + 0.0 for name, values in columns.items()},  # type: ignore[arg-type]
        lines=table.lines,
        temp_name=selection.temp,
        trait_name=selection.trait,
        source=table.name,
        notes=(*table.notes, *notes),
        reciprocal=selection.link == "reciprocal",
        group=group,
        random=random,
        descriptions=_descriptions(table, selection.trait),
        citations=citations(table),
    )
    keys = [columns["temp"], trait, *extras.values(), *(g.codes for g in (group, *random) if g)]
    order = np.lexsort(keys[::-1])
    found = found.take(order := order[usable[order]])
    _check_values(found, coded[order], selection)
    return _with_usable_groups(found) if group else found


def _check_options(selection: Selection) -> None:
    if selection.link not in LINKS:
        remedy = f"Choose {' or '.join(LINKS)}."
        raise InputError(f"there is no link named {selection.link}", remedy, "--link")
    if selection.se is not None and selection.sample_size is not None:
        cause = "a standard error already allows for the sample size"
        raise InputError(cause, "Give --se or --sample-size, but not both.", "--se")


def _columns_in(table: Table, text: str) -> list[str]:
    if is_bare_name(table, text):
        return [table.column(text.strip()).name]
    named = (p.name for p in parts(parse_expression(text, "--trait")) if isinstance(p, Variable))
    return [table.column(name).name for name in named if table.has(name)]


def _trait_values(table: Table, selection: Selection) -> tuple[Floats, Flags]:
    """The trait, and the rows with a code for never. There the duration is infinite."""
    plain = evaluate_column(table, selection.trait, "--trait")
    if not selection.never:
        return plain, np.zeros(len(table), bool)
    columns, coded = dict(table.columns), np.zeros(len(table), bool)
    for name in _columns_in(table, selection.trait):
        found = np.isin(columns[name].numbers, selection.never)
        columns[name] = replace(
            columns[name], numbers=np.where(found, np.inf, columns[name].numbers)
        )
        coded |= found[table.rows]
    trait = evaluate_column(replace(table, columns=columns), selection.trait, "--trait")
    # The code may stand in a column that this row's branch of an ifelse() does not use.
    return trait, coded & ((trait != plain) | (trait == 0) | np.isinf(trait))


def _usable(
    table: Table, columns: Mapping[str, Floats], selection: Selection
) -> tuple[Flags, list[str]]:
    reasons = [
        (np.isnan(values), f"{getattr(selection, name)} is missing or undefined")
        for name, values in columns.items()
    ]
    if "trials" in columns:
        reasons.append(((columns["trials"] == 0) & (columns["trait"] == 0), "there are no trials"))
    usable, notes = np.ones(len(table), bool), list[str]()
    for rows, reason in reasons:
        notes += left_out(table.name, table.lines[rows & usable], reason)
        usable &= ~rows
    return usable, notes


def _descriptions(table: Table, trait: str) -> tuple[Grouping, ...]:
    """The columns that say what was measured, unless the trait's expression attends to them."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in table.names}
    names = [name for name in plain if _TRAIT_NAME.fullmatch(plain[name])]
    names = names or [n for n in plain if plain[n] == "trait" and table.columns[n].is_text]
    names += [name for name in plain if _UNIT.fullmatch(plain[name])]
    used = _columns_in(table, trait)
    return tuple(
        grouping_of(table, [name], "--trait")
        for name in names
        if name not in used and table.columns[name].is_text and not table.columns[name].fault
    )


def _check_values(found: Measurements, coded: Flags, selection: Selection) -> None:
    def refuse(bad: Flags, column: str, why: str, remedy: str) -> None:
        refuse_rows(found, bad, getattr(selection, column), getattr(found, column), why, remedy)

    refuse(
        (found.temp < _COLDEST) | (found.temp > _HOTTEST),
        "temp",
        "which is not a temperature of life in °C",
        "Leave a missing value empty, and name any other unit with --temp-unit.",
    )
    coded_missing = np.isin(found.trait, _MISSING_CODES)
    refuse(
        coded_missing & (found.trait < 10 * found.trait[~coded_missing].min(initial=0)),
        "trait",
        "which is far below the rest, and looks like a code for a missing value",
        "Leave the cell empty, or leave the row out with --where.",
    )
    if not found.reciprocal:
        refuse(
            found.never & coded,
            "trait",
            "as a duration that never ends has no place on a curve of durations",
            f"Fit the rate, with --link reciprocal or with --trait '1 / {selection.trait}'.",
        )
    refuse(
        np.isinf(found.trait) & ~(found.never & coded),
        "trait",
        "which no likelihood allows",
        "If it is a duration that never ended, add --link reciprocal --never inf. "
        "Otherwise correct the value, or leave the row out with --where.",
    )
    if found.reciprocal:
        refuse(
            found.trait <= 0,
            "trait",
            "but under --link reciprocal the trait is a duration, which must be above 0",
            "If the value means no development, name it with --never. "
            "Otherwise correct it, or leave the row out with --where.",
        )
    if (trials := found.trials) is not None:
        whole = np.isfinite(trials) & (trials >= 1) & (trials == np.floor(trials))
        refuse(~whole, "trials", "which is no number of trials", "Give whole numbers from 1 up.")
    if (se := found.se) is not None:
        refuse((se < 0) | np.isinf(se), "se", "which is no standard error", "Correct the value.")
    if (size := found.sample_size) is not None:
        remedy = (
            "Correct the value. To count such a row as one observation, write "
            f"--sample-size 'ifelse({selection.sample_size} > 0, {selection.sample_size}, 1)'."
        )
        refuse((size <= 0) | np.isinf(size), "sample_size", "which is no sample size", remedy)
    if (censored := found.censored) is not None:
        remedy = "Write a condition that holds for those still alive, such as 'status == 0'."
        refuse(~np.isin(censored, (0, 1)), "censored", "which is not true or false", remedy)


def _with_usable_groups(found: Measurements) -> Measurements:
    """The rows of the groups that can join a pooled fit, and why each of the others cannot."""
    assert found.group
    labels, codes = found.group.labels, found.group.codes
    sizes, alive = np.bincount(codes), np.bincount(codes, found.heights > 0)
    reasons = {
        at: "1 usable row" if sizes[at] == 1 else f"{found.height_name} is never above zero"
        for at in np.flatnonzero((sizes == 1) | (alive == 0)).tolist()
    }
    if (left := len(labels) - len(reasons)) < 2:
        cause = f"{left} usable group{'s' * (left != 1)}, and pooling needs at least 2"
        raise TooLittleData(cause, "Fit without --pool.", found.source)
    notes = [
        note
        for at, reason in reasons.items()
        for note in left_out(
            found.source, np.sort(found.lines[codes == at]), f"group {labels[at]}: {reason}"
        )
    ]
    return replace(
        found.take(~np.isin(codes, list(reasons))),
        notes=(*found.notes, *notes),
        skipped=tuple((labels[at], reason) for at, reason in reasons.items()),
    )
