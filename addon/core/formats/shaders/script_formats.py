"""The table of shader script formats."""

from collections.abc import Callable
from typing import NamedTuple

from .mtr import read_material
from .records import Shader
from .shader import read_shader
from .syntax import Lookup


class ScriptFormat(NamedTuple):
    folder: str  # The game folder that holds the scripts.
    suffix: str
    read: Callable[[str, str, Lookup], Shader]  # Parses one shader, given its name and text.
    list_file: str = ""  # The file in `folder` that lists the scripts that the compiler reads.


SCRIPT_FORMATS = (
    ScriptFormat("scripts", ".shader", read_shader, "shaderlist.txt"),
    ScriptFormat("shaders", ".shader", read_shader, "shaderlist.txt"),
    ScriptFormat("materials", ".mtr", read_material),
)
