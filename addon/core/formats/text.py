r"""Decodes text files. They declare no encoding, so UTF-8 is assumed.

A map is decoded reversibly, because it may be written back. In readable text, which is all that the
user sees, a byte that is not UTF-8 is spelled like \xe9 and every line ends with LF.
"""


def decode_exactly(data: bytes) -> str:
    """Decode bytes so that `encode_exactly` restores them, with any BOM, CR and stray byte."""
    return data.decode("utf-8", "surrogateescape")


def encode_exactly(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Turn a piece of exactly decoded text into readable text."""
    return _with_line_feeds(encode_exactly(text).decode("utf-8", "backslashreplace"))


def decode_readable(data: bytes) -> str:
    """Decode a file that is never written back, such as a script, straight to readable text."""
    return _with_line_feeds(data.decode("utf-8-sig", "backslashreplace"))


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
