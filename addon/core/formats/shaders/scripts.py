"""The table of script formats."""

from collections.abc import Callable
from typing import NamedTuple

from .mtr import read_material
from .records import Shader
from .shader import read_shader


class ScriptFormat(NamedTuple):
    folder: str  # Where a game keeps them.
    suffix: str
    read: Callable[[str, str], Shader]  # From a definition's name and text.


SCRIPT_FORMATS = (
    ScriptFormat("scripts", ".shader", read_shader),
    ScriptFormat("materials", ".mtr", read_material),
)
