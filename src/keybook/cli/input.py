"""Reading of text from standard input or a file."""

from typing import BinaryIO

from keybook.model import limits


def read_text(stream: BinaryIO, limit: int) -> str:
    """Decode `stream`, or raise if it is too long for a text of `limit` bytes.

    Invalid UTF-8 becomes surrogates, which the write operation rejects.
    """
    max_raw_bytes = 2 * limit + 3  # allows for CRLF line endings and a byte order mark
    data = stream.read(max_raw_bytes + 1)
    if len(data) > max_raw_bytes:
        raise limits.create_size_error(limit, "The input")
    return data.decode("utf-8-sig", errors="surrogateescape")
