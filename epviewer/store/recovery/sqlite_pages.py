"""Reading the pages of an SQLite file that SQLite itself refuses.

It follows https://www.sqlite.org/fileformat2.html. Each table and index is a tree of pages.
Nothing in a page is trusted: one that makes no sense is passed over.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

MAGIC = b"SQLite format 3\0"
HEADER_SIZE = 100  # of the file, at the start of page 1
PAGE_SIZES = tuple(2**power for power in range(9, 16))
DEFAULT_PAGE_SIZE = 4096
MAX_TREE_DEPTH = 20  # levels of a tree

# A page's first byte.
INDEX_BRANCH = 2
TABLE_BRANCH = 5
INDEX_LEAF = 10
TABLE_LEAF = 13

# How a record's header names the type of a value. From FIRST_BLOB on, it gives a length too.
INTEGER_SIZE_BY_TYPE = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANT_BY_TYPE = {0: None, 8: 0, 9: 1}
FLOAT_TYPE = 7
FIRST_BLOB_TYPE = 12

_NONSENSE = (ValueError, IndexError, struct.error)

ColumnValues = list[Any]


@dataclass(frozen=True)
class LeafPage:
    """A page of a table. It held all the rows whose ids are above `low`, up to `high`."""

    low: float
    high: float
    rows: list[tuple[int, ColumnValues] | None]  # with their ids; None for one that cannot be read


class SqlitePageReader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._has_header = content.startswith(MAGIC)
        size = int.from_bytes(content[16:18])
        self._size = size if self._has_header and size in PAGE_SIZES else DEFAULT_PAGE_SIZE
        self._count = len(content) // self._size
        self._in_a_tree: set[int] = set()

    def leaves(self, root: int) -> Iterator[LeafPage]:
        """Those of the table under a page, as far as they can be reached."""
        for number, above, up_to in self._leaf_pages(root, -inf, inf, MAX_TREE_DEPTH):
            yield LeafPage(above, up_to, self._rows(number, above, up_to))

    def orphaned_leaves(self) -> Iterator[LeafPage]:
        """Those that `leaves` has not reached, since a page above them is lost."""
        for number in sorted(set(range(2, self._count + 1)) - self._in_a_tree - self._free()):
            if self._kind(number) == TABLE_LEAF:
                rows = self._rows(number, -inf, inf)
                if ids := [row[0] for row in rows if row]:
                    yield LeafPage(min(ids) - 1, max(ids), rows)

    def index_entries(self, root: int) -> Iterator[ColumnValues | None]:
        """In no order. None stands for entries that cannot be read."""
        waiting = [root]
        seen = set()
        while waiting:
            number = waiting.pop()
            kind = self._kind(number)
            if number in seen or kind not in (INDEX_BRANCH, INDEX_LEAF):
                yield None
                continue
            seen.add(number)
            try:
                if kind == INDEX_BRANCH:
                    waiting.append(self._last_child(number))
                for cell in self._cells(number):
                    if kind == INDEX_BRANCH:
                        waiting.append(self._page_number_at(cell))
                        cell += 4
                    size, start = _varint(self._content, cell)
                    most_local = (self._size - 12) * 64 // 255 - 23
                    yield _values(self._payload(start, size, most_local))
            except _NONSENSE:
                yield None

    def _leaf_pages(
        self, number: int, low: float, high: float, depth: int
    ) -> Iterator[tuple[int, float, float]]:
        kind = self._kind(number)
        if not depth or number in self._in_a_tree or kind not in (TABLE_BRANCH, TABLE_LEAF):
            return
        self._in_a_tree.add(number)
        if kind == TABLE_LEAF:
            yield number, low, high
            return
        try:
            cells = self._cells(number)
            children = [*map(self._page_number_at, cells), self._last_child(number)]
            limits = [low, *(_varint(self._content, cell + 4)[0] for cell in cells), high]
        except _NONSENSE:
            return
        if cells and limits == sorted(set(limits)):
            for child, above, up_to in zip(children, limits, limits[1:], strict=False):
                yield from self._leaf_pages(child, above, up_to, depth - 1)
        elif not cells:  # only page 1 may have a single child
            yield from self._leaf_pages(children[0], low, high, depth - 1)

    def _rows(self, number: int, low: float, high: float) -> list[tuple[int, ColumnValues] | None]:
        try:
            cells = self._cells(number)
        except _NONSENSE:
            return [None]
        rows: list[tuple[int, ColumnValues] | None] = []
        for cell in cells:
            try:
                size, position = _varint(self._content, cell)
                row_id, start = _varint(self._content, position)
                values = _values(self._payload(start, size, most_local=self._size - 35))
                rows.append((row_id, values) if low < row_id <= high else None)
            except _NONSENSE:
                rows.append(None)
        return rows

    def _start(self, number: int) -> int:
        return (number - 1) * self._size

    def _page_header(self, number: int) -> int:
        return HEADER_SIZE if number == 1 else self._start(number)

    def _kind(self, number: int) -> int | None:
        return self._content[self._page_header(number)] if 1 <= number <= self._count else None

    def _page_number_at(self, position: int) -> int:
        return int(struct.unpack_from(">I", self._content, position)[0])

    def _last_child(self, number: int) -> int:
        return self._page_number_at(self._page_header(number) + 8)

    def _cells(self, number: int) -> list[int]:
        """Where in the file each of a page's cells begins."""
        header = self._page_header(number)
        count, first_cell = struct.unpack_from(">HH", self._content, header + 3)
        is_leaf = self._kind(number) in (INDEX_LEAF, TABLE_LEAF)
        offsets = struct.unpack_from(f">{count}H", self._content, header + (8 if is_leaf else 12))
        if not count and first_cell != self._size:
            raise ValueError("a page that is really empty has all of its room")
        if not all(0 < first_cell <= offset < self._size for offset in offsets):
            raise ValueError("a cell is outside its page")
        return [self._start(number) + offset for offset in offsets]

    def _payload(self, start: int, size: int, most_local: int) -> bytes:
        """A cell's content. What does not fit its page goes on in a chain of others."""
        if size <= most_local:
            return self._content[start : start + size]
        if size > len(self._content):
            raise ValueError("a cell is longer than the file")
        room = self._size - 4
        least_local = (self._size - 12) * 32 // 255 - 23
        local = least_local + (size - least_local) % room
        if local > most_local:
            local = least_local
        payload = bytearray(self._content[start : start + local])
        number = self._page_number_at(start + local)
        while len(payload) < size:
            if not 1 < number <= self._count:
                raise ValueError("a page of the cell is lost")
            page = self._start(number)
            payload += self._content[page + 4 : page + self._size]
            number = self._page_number_at(page)
        return bytes(payload[:size])

    def _free(self) -> set[int]:
        """The pages that are out of use, and may still hold rows that were deleted."""
        free = set[int]()
        trunk = int.from_bytes(self._content[32:36]) if self._has_header else 0
        while 1 < trunk <= self._count and trunk not in free:
            free.add(trunk)
            trunk_start = self._start(trunk)
            trunk, count = struct.unpack_from(">II", self._content, trunk_start)
            if count > self._size // 4 - 2:
                break
            free.update(struct.unpack_from(f">{count}I", self._content, trunk_start + 8))
        return free


def _varint(content: bytes, position: int) -> tuple[int, int]:
    """A number in seven bits a byte, and the position after it. No number of ours needs nine."""
    number = 0
    for end in range(position + 1, position + 9):
        byte = content[end - 1]
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number, end
    raise ValueError("a number has no end")


def _values(record: bytes) -> ColumnValues:
    header_end, position = _varint(record, 0)
    start = header_end
    values: ColumnValues = []
    while position < header_end:
        kind, position = _varint(record, position)
        size = 0
        if kind in CONSTANT_BY_TYPE:
            values.append(CONSTANT_BY_TYPE[kind])
        elif kind in INTEGER_SIZE_BY_TYPE:
            size = INTEGER_SIZE_BY_TYPE[kind]
            values.append(int.from_bytes(record[start : start + size], signed=True))
        elif kind == FLOAT_TYPE:
            size = 8
            values += struct.unpack_from(">d", record, start)
        elif kind >= FIRST_BLOB_TYPE:
            size, is_text = divmod(kind - FIRST_BLOB_TYPE, 2)
            content = record[start : start + size]
            values.append(content.decode() if is_text else content)
        else:
            raise ValueError("a value has no type")
        start += size
    if start != len(record) or not values:
        raise ValueError("a record is not as long as its values")
    return values
