"""The table of script formats."""

from collections.abc import Callable
from typing import NamedTuple

from .mtr import read_material
from .records import Shader
from .shader import read_shader
from .syntax import Lookup


class ScriptFormat(NamedTuple):
    folder: str  # Where a game keeps them.
    suffix: str
    read: Callable[[str, str, Lookup], Shader]  # From a definition's name and text.
    list_file: str = ""  # In that folder. It names the scripts that the compiler reads.


SCRIPT_FORMATS = (
    ScriptFormat("scripts", ".shader", read_shader, "shaderlist.txt"),
    ScriptFormat("shaders", ".shader", read_shader, "shaderlist.txt"),
    ScriptFormat("materials", ".mtr", read_material),
)
