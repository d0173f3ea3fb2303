"""Writes the LLVM text of one function, a line at a time."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count


def literal(value: float) -> str:
    return f"0x{struct.pack('>d', value).hex()}"


class Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}  # by symbol
        self.stack: list[str] = []  # `alloca` lines, which belong in the first block
        self.block = "start"
        self._numbers = count()

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        self.lines.append(f"%{(name := self.name())} = {instruction}")
        return f"%{name}"

    def reserve(self, kind: str) -> str:
        """A pointer to room on the stack."""
        self.stack.append(f"%{(name := self.name())} = alloca {kind}")
        return f"%{name}"

    def begin(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def at(self, kind: str, pointer: str, index: str | int) -> str:
        return self.let(f"getelementptr inbounds {kind}, ptr {pointer}, i64 {index}")

    def integer(self, pointer: str, index: str | int) -> str:
        """An element of an array of 32-bit integers, widened."""
        narrow = self.let(f"load i32, ptr {self.at('i32', pointer, index)}")
        return self.let(f"sext i32 {narrow} to i64")

    def value_at(self, row: str, place: str | int) -> str:
        """A pointer to the value whose address is at some place in a row."""
        return self.at("double", "%values", self.integer(row, place))

    def keep_each(self, places: list[str], densities: list[str]) -> None:
        with self.when(self.let("icmp ne ptr %each, null"), rarely=True):
            for place, density in zip(places, densities, strict=True):
                self.do(f"store double {density}, ptr {self.at('double', '%each', place)}")

    @contextmanager
    def when(self, condition: str, rarely: bool = False) -> Iterator[None]:
        body, after = self.name(), self.name()
        weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' if rarely else ""
        self.do(f"br i1 {condition}, label %{body}, label %{after}{weights}")
        self.begin(body)
        yield
        self.do(f"br label %{after}")
        self.begin(after)

    @contextmanager
    def loop(self, length: str) -> Iterator[str]:
        """Repeat the block for each index below `length`."""
        with self.when(self.let(f"icmp sgt i64 {length}, 0")):
            before, top, bottom, after, following = self.block, *(self.name() for _ in range(4))
            self.do(f"br label %{top}")
            self.begin(top)
            index = self.let(f"phi i64 [0, %{before}], [%{following}, %{bottom}]")
            yield index
            self.do(f"br label %{bottom}")
            self.begin(bottom)
            self.do(f"%{following} = add nuw nsw i64 {index}, 1")
            more = self.let(f"icmp ne i64 %{following}, {length}")
            self.do(f"br i1 {more}, label %{top}, label %{after}")
            self.begin(after)

    def module(self, heading: str) -> str:
        function = [f"define {heading} nounwind {{", "start:", *self.stack, *self.lines, "}"]
        return "\n".join([*function, *self.declarations.values()])
