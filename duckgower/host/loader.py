"""Collects a table that DuckDB sends chunk by chunk, in memory or in a temporary file."""

import tempfile
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO

import pyarrow as pa

from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.lists import list_sizes
from duckgower.reading.tables import Table

_DIGEST = b"_gower_digest "
"""How sql/steps.sql begins what it sends in place of a long text."""
_WORKING_BYTES_PER_CELL = 24  # its encoding, its place in the index, and one temporary copy
_WORKING_BYTES_PER_MEMBER = 56  # of a set: in the pool, in a posting list, and while that is made
_WORKING_BYTES_PER_CHARACTER = 16  # of a text, whose bigrams share their postings far more often
_WORKING_COPIES_OF_VECTOR = 1.5  # one in the pool, and its bytes in the index


def _pool_bytes(column: Column) -> float:
    """About what some texts, sets or vectors cost a join, beyond what any cell does."""
    if column.family != "list":
        return _WORKING_BYTES_PER_CHARACTER * int(column.values.get_total_buffer_size())
    if pa.types.is_floating(column.type.value_type):
        return _WORKING_COPIES_OF_VECTOR * int(column.values.get_total_buffer_size())
    return _WORKING_BYTES_PER_MEMBER * int(list_sizes(column.values).sum())


class _Spill:
    """Chunks in a file that has no name, so that it vanishes with the process."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        # DuckDB makes its temporary folder only when it needs it, and then removes it.
        self._folder = folder if folder.is_dir() else folder.parent
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._writer = pa.ipc.new_file(self._file, schema)
        self._count = 0

    def __del__(self) -> None:
        with suppress(AttributeError, OSError):  # It may never have opened, or the disk be full.
            self._file.close()

    def write(self, chunk: pa.RecordBatch) -> int:
        self._writer.write_batch(chunk)
        self._count += 1
        return self._count - 1

    def reader(self, fields: list[int]) -> pa.ipc.RecordBatchFileReader:
        if self._writer:
            self._writer.close()
            self._writer = None
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        return pa.ipc.open_file(self._file, options=options)


class Loader:
    """Keeps the `needed` columns. With a `folder`, a table beyond the `allowance` goes to disk.

    In a `doubtful` column, SQL sends a digest in place of each long text. If all values differ
    the column is an identifier, and its texts were never needed. If not, load it again.
    `pooled` columns are encoded as many numbers for each row. `rewrites` gives SQL expressions
    that some columns are read through.
    """

    def __init__(
        self,
        outline: Table,
        needed: Collection[str],
        doubtful: Collection[str],
        pooled: Collection[str],
        rewrites: Mapping[str, str],
        allowance: float,
        folder: Path | None,
    ) -> None:
        self.outline, self.allowance, self._folder = outline, allowance, folder
        self._rewrites = rewrites
        self.names = [name for name in outline.columns if name in needed]
        self.doubtful = [name for name in self.names if name in doubtful]
        self._pooled = [name for name in self.names if name in pooled]
        self._texts = [name for name in self.doubtful if outline.columns[name].is_text]
        self.digested: set[str] = set()
        self._chunks: dict[int, pa.RecordBatch | int] = {}
        self._rows, self._bytes = 0, 0.0
        self._spill: _Spill | None = None
        self._lock = threading.Lock()

    @property
    def is_complete(self) -> bool:
        return self._rows == self.outline.rows

    @property
    def row_bytes(self) -> float:
        """About what one row costs a join."""
        return 1 + self._bytes / max(1, self._rows) + _WORKING_BYTES_PER_CELL * len(self.names)

    @property
    def is_large(self) -> bool:
        return self.outline.rows * self.row_bytes > self.allowance

    def add(self, first_position: int, rows: pa.StructArray) -> None:
        """Take a run of rows. Threads may call this at once, in any order."""
        columns = {name: rows.field(name) for name in self.names}
        for name in self._texts:
            if any(_DIGEST in data.to_pybytes() for data in columns[name].buffers()[2:] if data):
                self.digested.add(name)
        chunk = pa.RecordBatch.from_arrays(list(columns.values()), self.names)
        if len(columns) < len(self.outline.columns):
            # One column of a chunk would keep the memory of all the others.
            chunk = chunk.copy_to(pa.default_cpu_memory_manager())
        pool_bytes = sum(_pool_bytes(Column(name, [columns[name]])) for name in self._pooled)
        with self._lock:
            self._rows += len(rows)
            self._bytes += chunk.get_total_buffer_size() + pool_bytes
            self._chunks[first_position] = self._stored(chunk)

    def _stored(self, chunk: pa.RecordBatch) -> pa.RecordBatch | int:
        if self._folder and self.names and self.is_large:
            folder, self._folder = self._folder, None
            with suppress(OSError):  # With no folder to write in, the rows stay in memory.
                self._spill = _Spill(folder, chunk.schema)
        try:
            return self._spill.write(chunk) if self._spill else chunk
        except OSError as error:
            raise GowerError(
                f"cannot write {self.outline.title} to a temporary file ({error}); free some disk "
                "space, SET temp_directory to another folder, or raise memory_limit"
            ) from None

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self._chunks)

    def _between(self, start: int, stop: int, names: list[str]) -> pa.Table:
        starts = self._starts
        firsts = starts[max(0, bisect_right(starts, start) - 1) : bisect_left(starts, stop)]
        chunks = [self._chunks[first] for first in firsts]
        if self._spill:
            reader = self._spill.reader([self.names.index(name) for name in names])
            chunks = [
                reader.get_batch(x) if isinstance(x, int) else x.select(names) for x in chunks
            ]
        return pa.Table.from_batches(chunks).slice(start - firsts[0], stop - start)

    def read(self, start: int, stop: int, only: Collection[str] | None = None) -> Table:
        """Some of the rows, with all the columns that were kept or with `only` some."""
        names = [name for name in self.names if start < stop and (only is None or name in only)]
        rows = self._between(start, stop, names) if names else {}
        columns = dict(self.outline.columns)
        for name in names:
            columns[name] = Column(name, rows[name].chunks, columns[name].sql_type)
            if expression := self._rewrites.get(name):
                texts = columns[name].values.cast(pa.large_string())
                columns[name] = Column(name, [evaluate(expression, texts)], "VARCHAR")
        return replace(self.outline, rows=stop - start, columns=columns)

    def table(self) -> Table:
        """The whole table. The loader keeps nothing, so the job decides when it is freed."""
        table = self.read(0, self.outline.rows)
        self._chunks.clear()
        return table
