"""Data written as R's code: dumps, the output of `dput`, and WinBUGS's `list(...)`.

The text is read, never run. Arithmetic in it goes to the BUGS expression evaluator.
"""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bugsflow import limits
from bugsflow.errors import InputError, Source, Span
from bugsflow.inputs.objects import Logical
from bugsflow.inputs.r_calls import CALLS, Arguments
from bugsflow.inputs.r_values import check_length, named, with_attributes
from bugsflow.language.tree import Dialect

_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*+"
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`\n]*+`"""
_NUMBER = r"[-+]? *+(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?L?|Inf\b)"
_GAP = r"(?:\s|#[^\n]*+)*+"
_ENDS = r"(?=[^\S\n]*+(?:[,);#\n]|\Z))"
_WORDS = {
    **dict.fromkeys(("NA", "NA_real_", "NA_integer_", "NA_character_", "NaN"), np.nan),
    "TRUE": 1.0,
    "T": 1.0,
    "FALSE": 0.0,
    "F": 0.0,
}

_SKIP = re.compile(_GAP)
_BETWEEN_STATEMENTS = re.compile(r"(?:[\s;]|#[^\n]*+)*+")
_ASSIGNMENT = re.compile(rf"({_NAME}|{_QUOTED}){_GAP}(?:<-|=(?!=))")
_KEYWORD = re.compile(rf"({_NAME}|{_QUOTED}){_GAP}=(?!=)")
_CALL = re.compile(rf"({_NAME})\s*+\(")
_RANGE = re.compile(rf"({_NUMBER})(?: *: *({_NUMBER}))?{_ENDS}")
_WORD = re.compile(rf"({_NAME}){_ENDS}")
_STRING = re.compile(_QUOTED)
_PLAIN_VECTOR = re.compile(r"((?:[-+\d.eEL,\s]++|NA|NaN|Inf|TRUE|FALSE)++)\)")
_ONLY_LOGICAL = re.compile(r"(?:[,\s]|TRUE|FALSE|T|F|NA)++")
_PIECE = re.compile(rf"{_QUOTED}|#[^\n]*+|[^(),;\n#\"'`\[\]]++|.", re.DOTALL)
_ONLY_IN_R = re.compile(r"\dL\b|\bdim\s*=")
_START = re.compile(rf"{_GAP}(?:(?:list|structure)\s*\(|{_ASSIGNMENT.pattern}(?![;,\t]))")


def looks_like_r(text: str) -> bool:
    return bool(_START.match(text))


def read_r_text(source: Source, dialect: Dialect | None) -> Any:
    """The assignments as a dict or, if there are none, the lists that stand alone."""
    try:
        return _Reader(source, dialect).statements()
    except RecursionError:
        raise too_deep(source.name) from None


def too_deep(where: Span | str) -> InputError:
    cause = f"brackets are nested deeper than the limit of {limits.NESTING_DEPTH}"
    return InputError(cause, "Write the values out plainly.", where)


class _Reader:
    def __init__(self, source: Source, dialect: Dialect | None) -> None:
        self.source, self.text, self.dialect = source, source.text, dialect
        self.at = 0
        self.assigned: dict[str, Any] = {}
        self.in_assignment = False
        self.open_calls: list[str] = []
        self.made = 0  # values made from short text, as `1:1e7` is

    def statements(self) -> Any:
        alone = []
        while self._match(_BETWEEN_STATEMENTS) and self.at < len(self.text):
            start = self.at
            target = self._match(_ASSIGNMENT)
            self.in_assignment = target is not None
            if target:
                name, span, value = _unquoted(target[1]), self._span(start), self._value()
                before = [(name, self.assigned[name])] if name in self.assigned else []
                self.assigned |= named([*before, (name, value)], span)
            elif (call := _CALL.match(self.text, start)) and call[1] in (
                "list",
                "structure",
                "data.frame",
            ):
                alone.append(self._value())
            else:
                remedy = "A data file holds only name <- value, or list(name = value, ...)."
                raise InputError("this is not data", remedy, Span(self.source, start, start + 1))
        if self.assigned or not alone:
            alone.append(self.assigned)
        return alone[0] if len(alone) == 1 else alone

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def _span(self, start: int) -> Span:
        return Span(self.source, start, max(self.at, start + 1))

    def _value(self) -> Any:
        self._match(_SKIP)
        start = self.at
        if found := self._match(_RANGE):
            first, last = (text and float(re.sub("[L ]", "", text)) for text in found.groups())
            return (
                np.array(first) if last is None else self._range(float(first), float(last), start)
            )
        if found := self._match(_STRING):
            return np.array(_unquoted(found[0]), object)
        if found := self._match(_WORD):
            if found[1] in self.assigned or found[1] == "NULL":
                return self._counted(self.assigned.get(found[1]), start)
            if found[1] in _WORDS:
                kind = Logical if _ONLY_LOGICAL.fullmatch(found[1]) else np.ndarray
                return np.array(_WORDS[found[1]]).view(kind)
        elif (found := self._match(_CALL)) and (found[1] in CALLS or found[1] == "structure"):
            value = self._call(found[1], start)
            if not re.match(r" *[-+*/^%\[]", self.text[self.at : self.at + 8]):
                return value
        self.at = start
        return self._counted(self._arithmetic(), start)

    def _range(self, first: float, last: float, start: int) -> Any:
        check_length(abs(last - first) + 1, self._span(start))
        steps = np.arange(int(abs(last - first) + 1e-10) + 1)
        return self._counted(first + np.copysign(steps, last - first), start)

    def _counted(self, value: Any, start: int) -> Any:
        self.made += getattr(value, "size", 0)
        check_length(self.made, self._span(start))
        return value

    def _call(self, name: str, start: int) -> Any:
        if name == "c" and (plain := _PLAIN_VECTOR.match(self.text, self.at)):
            # On a slip, the slow way finds where it is.
            with suppress(ValueError):
                cells = plain[1].replace("TRUE", " 1 ").replace("FALSE", " 0 ")
                cells = cells.replace("NA", "nan").replace("L", " ")
                values, self.at = np.array(cells.split(","), float), plain.end()
                return values.view(Logical) if _ONLY_LOGICAL.fullmatch(plain[1]) else values
        if len(self.open_calls) >= limits.NESTING_DEPTH:
            raise too_deep(self._span(start))
        self.open_calls.append(name)
        arguments = Arguments(self._arguments(start), self._span(start))
        self.open_calls.pop()
        if name == "structure":
            return self._structure(arguments)
        value = CALLS[name](arguments)
        written = sum(getattr(part, "size", 0) for part in arguments.values)
        return self._counted(value, start) if getattr(value, "size", 0) > written else value

    def _arguments(self, start: int) -> list[tuple[str, Any]]:
        opening = self._span(start)
        pairs: list[tuple[str, Any]] = []
        while self._match(_SKIP) and self.at < len(self.text):
            if self.text[self.at] == ")" and not (pairs and self.open_calls[-1] == "c"):
                self.at += 1
                return pairs
            keyword = self._match(_KEYWORD)
            pairs.append((_unquoted(keyword[1]) if keyword else "", self._value()))
            self._match(_SKIP)
            mark = self.text[self.at : self.at + 1]
            if mark not in ",)":
                remedy = "Put a comma between values, and close each bracket."
                raise InputError("a comma or ) is missing before this", remedy, self._span(self.at))
            self.at += 1
            if mark == ")":
                return pairs
        raise InputError("this bracket is never closed", "Add the missing ).", opening)

    def _structure(self, arguments: Arguments) -> Any:
        attributes = named(arguments.pairs, arguments.span)
        value = attributes.get(".Data", attributes.get(""))

        def built(order: Literal["C", "F"]) -> Any:
            return with_attributes(value, attributes, self.source.name, arguments.span, order)

        # R never writes `.Data =`, and WinBUGS has only lists.
        if ".Data" not in attributes or "list" not in self.open_calls:
            return built("F")
        by_row, by_column = built("C"), built("F")
        if getattr(by_row, "ndim", 0) < 2 or by_row.tobytes() == by_column.tobytes():
            return by_row
        if not self.in_assignment and not self._has_r_spelling:
            return by_row
        if self.dialect is None:
            raise InputError(
                "this array is written as for WinBUGS, which fills it row by row, but inside R's "
                "code, which fills it column by column",
                "Give --dialect winbugs to read it by rows, or --dialect jags or nimble to read it "
                "by columns. Or write it as matrix(c(...), nrow = ..., byrow = TRUE or FALSE).",
                arguments.span,
            )
        return by_row if self.dialect == "winbugs" else by_column

    @cached_property
    def _has_r_spelling(self) -> bool:
        return bool(_ONLY_IN_R.search(re.sub(r"#[^\n]*", "", self.text)))

    def _arithmetic(self) -> Any:
        # Imported here because few data files hold arithmetic, and the parser is slow to load.
        from bugsflow.inputs.r_arithmetic import value_in_r

        start, depth = self.at, 0
        while (piece := _PIECE.match(self.text, self.at)) and (
            depth or piece[0][0] not in ",);\n#"
        ):
            depth += (piece[0] in "([") - (piece[0] in ")]")
            self.at = piece.end()
        span = self._span(start)
        if self.at == start:
            raise InputError("a value is missing here", "Write a number, or NA.", span)
        if re.fullmatch(rf"{_NUMBER}(?:\s+{_NUMBER})+\s*", span.text):
            raise InputError("a comma is missing here", "Put one between the values.", span)
        try:
            return value_in_r(span.text, self.source.name, self.assigned)
        except InputError as error:
            remedy = "Write plain values here, or save the data from R with saveRDS or dump."
            raise InputError(f"cannot read this value: {error.cause}", remedy, span) from None


def _unquoted(text: str) -> str:
    return re.sub(r"""\\(["'\\])""", r"\1", text[1:-1]) if text[0] in "\"'`" else text
