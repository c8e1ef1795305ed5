r"""Decodes and compares text files. They declare no encoding, so UTF-8 is assumed.

A map is decoded losslessly, because it may be written back. Text shown to the user is converted to
a "readable" form: bytes that are not UTF-8 become escapes such as \xe9, and lines end with LF.
"""

from bisect import bisect_left


def decode_exactly(data: bytes) -> str:
    """Decode losslessly: `encode_exactly` restores even BOMs, CRs and invalid UTF-8 bytes."""
    return data.decode("utf-8", "surrogateescape")


def encode_exactly(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Convert text from `decode_exactly` for display: escape invalid bytes, end lines with LF."""
    return _with_line_feeds(encode_exactly(text).decode("utf-8", "backslashreplace"))


def decode_readable(data: bytes) -> str:
    """Decode a file that is never written back, such as a script, straight to readable text."""
    return _with_line_feeds(data.decode("utf-8-sig", "backslashreplace"))


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def common_ends(first: bytes, second: bytes) -> tuple[int, int]:
    """Return the lengths of the prefix and of the suffix that two texts share."""
    sizes = range(1, min(len(first), len(second)) + 1)
    view = memoryview(second)
    head = bisect_left(sizes, True, key=lambda size: not first.startswith(view[:size]))
    sizes = sizes[: len(sizes) - head]
    return head, bisect_left(sizes, True, key=lambda size: not first.endswith(view[-size:]))
