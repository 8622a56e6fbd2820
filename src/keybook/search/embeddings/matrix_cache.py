"""A memory-mapped copy of a store's vector matrix, so that a new process reads no vector rows."""

import mmap
import os
import struct
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

import numpy

from keybook.git.permissions import apply_shared_permissions
from keybook.store.index.database import IndexDatabase

_HEADER = struct.Struct("=16s4q16x")
"""The token, the numbers of memories, used rows and all rows, and the dimensions."""


class CachedMatrix(NamedTuple):
    ids: Any
    start_rows: Any
    """The first row of each memory."""
    matrix: Any
    """Writable without changing the file. The rows after `row_count` are spare."""
    row_count: int


class MatrixCache:
    """The matrix of `model` for the memory ids of `database`, which must be a file.

    The file's name starts with the index file's, so both are deleted together. A random token in
    the file and in the index proves that the ids are those of this index.
    """

    def __init__(self, database: IndexDatabase, model: str) -> None:
        self._database, self._state_name = database, f"matrix:{zlib.crc32(model.encode()):x}"
        self._path = f"{database.path}-matrix"

    def read_matrix(self) -> CachedMatrix | None:
        """Return the cached matrix, or None if it is missing, truncated or for another index."""
        with suppress(OSError, ValueError, struct.error), open(self._path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            token, id_count, row_count, capacity, dimensions = _HEADER.unpack_from(data)
            if token == self._database.get_state(self._state_name):
                columns = numpy.frombuffer(data, numpy.int64, 2 * id_count, _HEADER.size)
                values = numpy.frombuffer(data, numpy.float32, -1, _HEADER.size + columns.nbytes)
                matrix = values.reshape(capacity, dimensions)
                return CachedMatrix(columns[:id_count], columns[id_count:], matrix, row_count)
        return None

    def write_matrix(self, cached: CachedMatrix) -> None:
        """Replace the file atomically. Does nothing if it cannot be written."""
        token = os.urandom(16)
        temporary_path = f"{self._path}-{token.hex()}"
        try:
            with open(temporary_path, "xb") as file:
                shape = cached.matrix.shape
                file.write(_HEADER.pack(token, len(cached.ids), cached.row_count, *shape))
                file.write(numpy.array([cached.ids, cached.start_rows], numpy.int64).data)
                file.write(cached.matrix.data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary_path, self._path)
        except OSError:
            return
        finally:
            with suppress(OSError):
                os.unlink(temporary_path)
        apply_shared_permissions(self._database.directory)
        self._database.set_state(self._state_name, token)
