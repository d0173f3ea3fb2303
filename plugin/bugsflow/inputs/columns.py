"""Expressions over a table's columns. Text is coded as numbers for the one evaluator."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugsflow.arrays import Flags, Floats
from bugsflow.errors import InputError, suggestion
from bugsflow.expressions.constant import R_CONSTANTS, evaluate
from bugsflow.inputs.cells import number, why_not_a_number
from bugsflow.inputs.reductions import refuse_capping, refuse_spread_gaps, without_na_rm
from bugsflow.inputs.table import (
    Column,
    Table,
    Texts,
    label_gist,
    label_order,
    left_out,
    listed,
    number_label,
    tidy,
)
from bugsflow.language.conditions import as_test, with_tests
from bugsflow.language.parser import parse_expression
from bugsflow.language.tree import Call, Expression, Number, String, Variable

EQUALITIES = ("==", "!=", "%in%")


def evaluate_column(table: Table, text: str, name: str = "--trait") -> Floats:
    """One number for each row, NaN where it is missing. `text` may be a bare column name."""
    if is_bare_name(table, text):
        column = table.column(text.strip(), name)
        _refuse_words(table, column, np.ones(len(table), bool))
        return column.numbers[table.rows]
    try:
        expression = parse_expression(text, name)
    except InputError as error:
        if hint := suggestion(text, table.names):
            raise InputError(error.cause, hint + error.remedy, error.where) from None
        raise
    coder = Coder(table)
    values = coder.evaluate(expression)
    if values.size != 1 and values.shape != (len(table),):
        cause = f"this gives {values.size} values, but {table.name} has {len(table)} rows"
        raise InputError(cause, "Write it to give one value for each row.", expression.span)
    return np.broadcast_to(values.ravel(), len(table)).copy()


def select_rows(table: Table, text: str, name: str = "--where") -> Table:
    """The rows where a condition holds. A note tells of those where it is missing."""
    holds = evaluate_column(table, text, name)
    unknown = np.isnan(holds)
    if not np.isin(holds[~unknown], (0, 1)).all():
        remedy = "Write a comparison, such as Temp > 10."
        raise InputError(f"{text} is not true or false for each row", remedy, name)
    if not (holds == 1).any():
        raise InputError(f"no row of {table.name} has {text}", "Widen the condition.", name)
    notes = left_out(table.name, table.lines[unknown], f"a value that {name} needs is missing")
    return replace(table.take(holds == 1), notes=table.notes + notes)


def text_column(table: Table, column: str, name: str = "--by") -> Texts:
    """Each row's label, "" where it is missing."""
    labels, codes = table.column(column, name).coded
    return np.array(["", *labels], object)[codes[table.rows]]


def is_bare_name(table: Table, text: str) -> bool:
    text = text.strip()
    # `a - b` and `-a` are arithmetic, even beside a column named `a.b` or `a`.
    return text in table.columns or (
        "-" not in text and text not in R_CONSTANTS and table.has(text)
    )


def _refuse_words(table: Table, column: Column, rows: Flags) -> None:
    if len(bad := np.flatnonzero(column.is_word[table.rows] & rows)):
        raise _not_a_number(table, column, bad.tolist())


def _not_a_number(table: Table, column: Column, rows: list[int]) -> InputError:
    assert column.cells is not None
    cell = column.cells[table.rows[rows[0]]]
    cause = f'{column.name} holds "{cell[:80]}", which is not a number'
    if len(rows) > 1:
        cause += f" (more on line{'s' * (len(rows) > 2)} {listed(table.lines[rows[1:]], 5)})"
    return InputError(cause, why_not_a_number(cell), table.place(rows[0]))


class Coder:
    """Rewrites an expression over a table as one over arrays of numbers."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.arrays: dict[str, Floats] = {}
        self.with_words: list[Column] = []
        self.mended: dict[str, Floats] = {}  # the same arrays, with a number for each word

    def evaluate(self, expression: Expression) -> Floats:
        logical = [column.name for column in self.table.columns.values() if column.is_logical]
        numeric = with_tests(self.numeric(expression), logical)
        values = evaluate(numeric, self.arrays)
        if self.with_words:
            # A word counts as missing. It mattered where a number in its place gives a result.
            mattered = np.isnan(values) & ~np.isnan(evaluate(numeric, self.arrays | self.mended))
            if mattered.shape != (len(self.table),):
                mattered = np.full(len(self.table), mattered.any())
            for column in self.with_words:
                _refuse_words(self.table, column, mattered)
        refuse_capping(numeric, self.arrays)
        if np.isnan(values).all():
            refuse_spread_gaps(numeric, self.arrays)
        return values

    def numeric(self, expression: Expression) -> Expression:
        match expression:
            case String():
                remedy = "Compare it with a column, or put backticks around a column's name."
                raise InputError("this text is not a number", remedy, expression.span)
            case Variable():
                if (column := self._column(expression)) is None:
                    return expression
                if column.is_word.any():
                    self.with_words.append(column)
                    self.mended[column.name] = _mended(column)[self.table.rows]
                return self._array(expression, column.name, column.numbers[self.table.rows])
            case Call(name, arguments) if name in EQUALITIES and self._has_text(expression):
                return self._comparison(expression)
            case Call("is.na", (Variable() as variable,)) if self._has_text(variable):
                return replace(expression, arguments=(self._coded(variable, None),))
            case Call() if (plain := without_na_rm(expression)) is not expression:
                return self.numeric(plain)
            case Call(name, arguments, keywords):
                known = len(self.with_words)
                call = replace(
                    expression,
                    arguments=tuple(map(self.numeric, arguments)),
                    keywords=tuple((key, self.numeric(value)) for key, value in keywords),
                )
                if name in ("is.na", "%in%"):
                    return self._unknown_at_words(call, self.with_words[known:])
                return call
        return expression

    def _column(self, variable: Variable) -> Column | None:
        if variable.name in R_CONSTANTS and variable.name not in self.table.columns:
            return None
        if not self.table.has(variable.name):
            for column in self.table.columns.values():
                if column.is_text and variable.name in column.coded[0]:
                    cause = f"{self.table.name} has no column {variable.name}"
                    remedy = (
                        f'For the value of {column.name}, write it in quotes: "{variable.name}".'
                    )
                    raise InputError(cause, remedy, variable.span)
        return self.table.column(variable.name, variable.span)

    def _array(self, variable: Variable, name: str, values: Floats) -> Variable:
        self.arrays[name] = values
        indices = tuple(index and self.numeric(index) for index in variable.indices)
        return replace(variable, name=name, indices=indices)

    def _unknown_at_words(self, call: Call, columns: list[Column]) -> Expression:
        """These calls answer even for a missing value, which would hide a mistyped cell."""
        if not columns:
            return call
        words = np.any([column.is_word[self.table.rows] for column in columns], axis=0)
        gaps = self._array(
            Variable("", span=call.span), f" {len(self.arrays)}", np.where(words, np.nan, 0)
        )
        self.mended[gaps.name] = np.zeros(len(self.table))
        return as_test(Call("+", (call, gaps), span=call.span))

    def _leaves(self, expression: Expression) -> Iterator[Expression]:
        """The parts whose values pass unchanged into a comparison."""
        match expression:
            case Call("c", parts) | Call("ifelse", (_, *parts)):
                for part in parts:
                    yield from self._leaves(part)
            case _:
                yield expression

    def _has_text(self, expression: Expression) -> bool:
        sides = expression.arguments if isinstance(expression, Call) else (expression,)
        leaves = [leaf for side in sides for leaf in self._leaves(side)]
        if any(isinstance(leaf, String) for leaf in leaves):
            return True
        columns = [isinstance(leaf, Variable) and self._column(leaf) for leaf in leaves]
        return all(columns) and any(column and column.is_text for column in columns)

    def _comparison(self, call: Call) -> Call:
        leaves = [leaf for side in call.arguments for leaf in self._leaves(side)]
        columns = [c for leaf in leaves if isinstance(leaf, Variable) and (c := self._column(leaf))]
        labels = {label for column in columns for label in column.coded[0]}
        codes = {label: float(code) for code, label in enumerate(sorted(labels, key=label_order))}
        if all(
            isinstance(side, Variable | String) or side.name == "c"
            for side in call.arguments
            if not isinstance(side, Number)
        ):
            for leaf in leaves:
                if isinstance(leaf, String) and columns:
                    known_label(leaf, codes, columns[0].name, self.table.name)
                    self._refuse_lookalikes(leaf, columns[0])
        return replace(call, arguments=tuple(self._coded(side, codes) for side in call.arguments))

    def _refuse_lookalikes(self, text: String, column: Column) -> None:
        """`North` may be a slip for `north`, or another place: the expression must name it too."""
        labels, codes = column.coded
        gist, written = label_gist(tidy(text.value)), tidy(text.span.source.text)
        for code, label in enumerate(labels, 1):
            if label_gist(label) != gist or label == tidy(text.value):
                continue
            rows = np.flatnonzero(codes[self.table.rows] == code)
            if len(rows) and f'"{label}"' not in written and f"'{label}'" not in written:
                raise InputError(
                    f'{column.name} is "{label}" here, which is much like "{text.value}"',
                    f'Correct it, or name both: %in% c("{text.value}", "{label}") takes both, and '
                    f'adding & {column.name} != "{label}" keeps them apart.',
                    self.table.place(rows[0]),
                )

    def _coded(self, expression: Expression, codes: dict[str, float] | None) -> Expression:
        codes = {} if codes is None else codes
        match expression:
            case String(value) | Number(value):
                label = _label(value, codes)
                return Number(codes.setdefault(label, len(codes)), span=expression.span)
            case Variable() if column := self._column(expression):
                labels, own = column.coded
                shared = np.array(
                    [np.nan, *(codes.setdefault(label, len(codes)) for label in labels)]
                )
                name = f"{column.name} (as text, {len(self.arrays)})"
                return self._array(expression, name, shared[own[self.table.rows]])
            case Variable("NA"):
                return self.numeric(expression)
            case Call("c", parts):
                return replace(expression, arguments=tuple(self._coded(p, codes) for p in parts))
            case Call("ifelse", (condition, *parts)):
                coded = (self.numeric(condition), *(self._coded(p, codes) for p in parts))
                return replace(expression, arguments=coded)
        remedy = "Compare text with a column, and numbers with numbers."
        raise InputError("this number is compared with text", remedy, expression.span)


def _mended(column: Column) -> Floats:
    finite = column.numbers[np.isfinite(column.numbers)]
    return np.where(column.is_word, finite.mean() if finite.size else 0.5, column.numbers)


def _label(value: str | float, known: dict[str, float]) -> str:
    """The label that a typed value stands for: "25.0" finds 25 in a column of numbers."""
    if not isinstance(value, str):
        return number_label(value)
    value = tidy(value)
    return value if value in known or math.isnan(number(value)) else number_label(number(value))


def known_label(text: String, known: dict[str, float], column: str, origin: str) -> str:
    if (label := _label(text.value, known)) in known:
        return label
    hint = suggestion(label, known)
    if label in ("", "NA"):
        hint = f"For missing values write is.na({column}). "
    cause = f'no row of {origin} has "{text.value}" in {column}'
    raise InputError(cause, f"{hint}It holds {listed(known, 30)}.", text.span)
