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

# Where the file's header has the size of a page, and the first page of the list of free ones.
PAGE_SIZE_FIELD = slice(16, 18)
FREE_LIST_FIELD = slice(32, 36)
# Bytes of a page's header, and where in it the count of cells and a branch's last child are.
LEAF_HEADER_SIZE = 8
BRANCH_HEADER_SIZE = 12
CELL_COUNT_OFFSET = 3
LAST_CHILD_OFFSET = 8
PAGE_NUMBER_SIZE = 4  # bytes

_PARSE_ERRORS = (ValueError, IndexError, struct.error)

ColumnValues = list[Any]


@dataclass(frozen=True)
class LeafPage:
    """A page of a table. It held all the rows whose ids are above `low`, up to `high`."""

    low: float
    high: float
    rows: list[tuple[int, ColumnValues] | None]  # with their ids; None for one that cannot be read


class SqlitePageReader:
    """The rows and index entries in the bytes of an SQLite file. Pages count from 1."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._has_header = content.startswith(MAGIC)
        size = int.from_bytes(content[PAGE_SIZE_FIELD])
        self._page_size = size if self._has_header and size in PAGE_SIZES else DEFAULT_PAGE_SIZE
        self._page_count = len(content) // self._page_size
        self._reached_pages: set[int] = set()
        # How many bytes of a cell's content lie in its own page: X and M in the format's words.
        self._max_local_in_table = self._page_size - 35
        self._max_local_in_index = (self._page_size - 12) * 64 // 255 - 23
        self._min_local = (self._page_size - 12) * 32 // 255 - 23

    def leaves(self, root: int) -> Iterator[LeafPage]:
        """The leaves of the table that begins at a page, as far as they can be reached."""
        for page, above, up_to in self._leaf_pages(root, -inf, inf, MAX_TREE_DEPTH):
            yield LeafPage(above, up_to, self._read_rows(page, above, up_to))

    def orphaned_leaves(self) -> Iterator[LeafPage]:
        """The leaves that `leaves` has not reached, since a page above them is lost."""
        all_pages = set(range(2, self._page_count + 1))
        for page in sorted(all_pages - self._reached_pages - self._free_pages()):
            if self._page_type(page) == TABLE_LEAF:
                rows = self._read_rows(page, -inf, inf)
                if row_ids := [row[0] for row in rows if row]:
                    yield LeafPage(min(row_ids) - 1, max(row_ids), rows)

    def index_entries(self, root: int) -> Iterator[ColumnValues | None]:
        """The entries of the index under a page, in no order. None stands for lost ones."""
        pending = [root]
        seen = set()
        while pending:
            page = pending.pop()
            page_type = self._page_type(page)
            if page in seen or page_type not in (INDEX_BRANCH, INDEX_LEAF):
                yield None
                continue
            seen.add(page)
            try:
                if page_type == INDEX_BRANCH:
                    pending.append(self._last_child(page))
                for cell in self._cell_positions(page):
                    if page_type == INDEX_BRANCH:
                        pending.append(self._page_number_at(cell))
                        cell += PAGE_NUMBER_SIZE
                    size, start = _read_varint(self._content, cell)
                    yield _decode_record(self._read_payload(start, size, self._max_local_in_index))
            except _PARSE_ERRORS:
                yield None

    def _leaf_pages(
        self, page: int, low: float, high: float, depth: int
    ) -> Iterator[tuple[int, float, float]]:
        """Each leaf below a page, with the limits of its rows' ids, as in `LeafPage`."""
        page_type = self._page_type(page)
        if not depth or page in self._reached_pages or page_type not in (TABLE_BRANCH, TABLE_LEAF):
            return
        self._reached_pages.add(page)
        if page_type == TABLE_LEAF:
            yield page, low, high
            return
        try:
            cells = self._cell_positions(page)
            children = [*map(self._page_number_at, cells), self._last_child(page)]
            last_ids = [_read_varint(self._content, cell + PAGE_NUMBER_SIZE)[0] for cell in cells]
            limits = [low, *last_ids, high]
        except _PARSE_ERRORS:
            return
        if cells and limits == sorted(set(limits)):
            for child, above, up_to in zip(children, limits, limits[1:], strict=False):
                yield from self._leaf_pages(child, above, up_to, depth - 1)
        elif not cells:  # only page 1 may have a single child
            yield from self._leaf_pages(children[0], low, high, depth - 1)

    def _read_rows(
        self, page: int, low: float, high: float
    ) -> list[tuple[int, ColumnValues] | None]:
        try:
            cells = self._cell_positions(page)
        except _PARSE_ERRORS:
            return [None]
        rows: list[tuple[int, ColumnValues] | None] = []
        for cell in cells:
            try:
                size, position = _read_varint(self._content, cell)
                row_id, start = _read_varint(self._content, position)
                values = _decode_record(self._read_payload(start, size, self._max_local_in_table))
                rows.append((row_id, values) if low < row_id <= high else None)
            except _PARSE_ERRORS:
                rows.append(None)
        return rows

    def _page_start(self, page: int) -> int:
        return (page - 1) * self._page_size

    def _page_header(self, page: int) -> int:
        return HEADER_SIZE if page == 1 else self._page_start(page)

    def _page_type(self, page: int) -> int | None:
        return self._content[self._page_header(page)] if 1 <= page <= self._page_count else None

    def _page_number_at(self, position: int) -> int:
        return int(struct.unpack_from(">I", self._content, position)[0])

    def _last_child(self, page: int) -> int:
        return self._page_number_at(self._page_header(page) + LAST_CHILD_OFFSET)

    def _cell_positions(self, page: int) -> list[int]:
        """Where in the file each of a page's cells begins."""
        header = self._page_header(page)
        count, first_cell = struct.unpack_from(">HH", self._content, header + CELL_COUNT_OFFSET)
        is_leaf = self._page_type(page) in (INDEX_LEAF, TABLE_LEAF)
        header_size = LEAF_HEADER_SIZE if is_leaf else BRANCH_HEADER_SIZE
        offsets = struct.unpack_from(f">{count}H", self._content, header + header_size)
        if not count and first_cell != self._page_size:
            raise ValueError("a page that is really empty has all of its room")
        if not all(0 < first_cell <= offset < self._page_size for offset in offsets):
            raise ValueError("a cell is outside its page")
        return [self._page_start(page) + offset for offset in offsets]

    def _read_payload(self, start: int, size: int, max_local: int) -> bytes:
        """A cell's content. What does not fit its page goes on in a chain of overflow pages."""
        if size <= max_local:
            return self._content[start : start + size]
        if size > len(self._content):
            raise ValueError("a cell is longer than the file")
        overflow_size = self._page_size - PAGE_NUMBER_SIZE
        local_size = self._min_local + (size - self._min_local) % overflow_size
        if local_size > max_local:
            local_size = self._min_local
        payload = bytearray(self._content[start : start + local_size])
        page = self._page_number_at(start + local_size)
        while len(payload) < size:
            if not 1 < page <= self._page_count:
                raise ValueError("a page of the cell is lost")
            page_start = self._page_start(page)
            payload += self._content[page_start + PAGE_NUMBER_SIZE : page_start + self._page_size]
            page = self._page_number_at(page_start)
        return bytes(payload[:size])

    def _free_pages(self) -> set[int]:
        """The pages that are out of use, and may still hold rows that were deleted."""
        free = set[int]()
        trunk = int.from_bytes(self._content[FREE_LIST_FIELD]) if self._has_header else 0
        while 1 < trunk <= self._page_count and trunk not in free:
            free.add(trunk)
            trunk_start = self._page_start(trunk)
            trunk, count = struct.unpack_from(">II", self._content, trunk_start)
            header_size = struct.calcsize(">II")
            if header_size + count * PAGE_NUMBER_SIZE > self._page_size:
                break
            free.update(struct.unpack_from(f">{count}I", self._content, trunk_start + header_size))
        return free


def _read_varint(content: bytes, position: int) -> tuple[int, int]:
    """A number in seven bits a byte, and the position after it. No number of ours needs nine."""
    number = 0
    for end in range(position + 1, position + 9):
        byte = content[end - 1]
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number, end
    raise ValueError("a number has no end")


def _decode_record(record: bytes) -> ColumnValues:
    """The values of a row or an index entry, from SQLite's record format."""
    header_end, position = _read_varint(record, 0)
    start = header_end
    values: ColumnValues = []
    while position < header_end:
        serial_type, position = _read_varint(record, position)
        size = 0
        if serial_type in CONSTANT_BY_TYPE:
            values.append(CONSTANT_BY_TYPE[serial_type])
        elif serial_type in INTEGER_SIZE_BY_TYPE:
            size = INTEGER_SIZE_BY_TYPE[serial_type]
            values.append(int.from_bytes(record[start : start + size], signed=True))
        elif serial_type == FLOAT_TYPE:
            size = 8
            values += struct.unpack_from(">d", record, start)
        elif serial_type >= FIRST_BLOB_TYPE:
            size, is_text = divmod(serial_type - FIRST_BLOB_TYPE, 2)
            content = record[start : start + size]
            values.append(content.decode() if is_text else content)
        else:
            raise ValueError("a value has no type")
        start += size
    if start != len(record) or not values:
        raise ValueError("a record is not as long as its values")
    return values
