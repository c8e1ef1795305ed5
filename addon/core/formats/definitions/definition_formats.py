"""Detects the format of an entity definition file, and calls its parser."""

import re

from .fgd import read_fgd
from .radiant import read_ent, read_quaked
from .records import DefinitionFile

# Formats are detected by content, because unrelated files also use the suffixes .def and .ent.
DEFINITION_FORMATS = (
    (r"/\*\s*+QUAKED", read_quaked),
    (r"(?im)^[ \t]*+@(?:\w++(?<=class)|include)", read_fgd),
    (r"<(?:point|group)\s", read_ent),
)
DEFINITION_SUFFIXES = (".fgd", ".def", ".ent")
# The largest real definition files are a few megabytes.
MAX_DEFINITION_BYTES = 32 << 20


def read_definitions(text: str) -> DefinitionFile:
    """Parse a definition file in any format. If the format is unknown, the result is empty."""
    starts = ((re.search(signature, text), read) for signature, read in DEFINITION_FORMATS)
    found = [(start.start(), read) for start, read in starts if start]
    return min(found, key=lambda pair: pair[0])[1](text) if found else DefinitionFile()
