"""What a path property needs so that it may start at the .blend, with `//`."""

from typing import Any

import bpy
from bpy.props import StringProperty

# Since Blender 4.5 such a path is warned about without this option, which earlier ones refuse.
RELATIVE_PATH: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def file_path_property(*options: Any) -> Any:
    """An operator's `filepath`. That of Blender's own helpers may not start at the .blend."""
    return StringProperty(
        name="File Path", subtype="FILE_PATH", maxlen=1024, options={*options, *RELATIVE_PATH}
    )
