"""Tells whether a material is still as it was made."""

from typing import Any

import bpy

from ...core.digests import digest
from .images import DIGEST

# On a material: b"DIGEST:NAME", as it was made.
AS_MADE = "brushwork_made"


def stamp_material(material: Any) -> None:
    material[AS_MADE] = _state(material)


def is_as_made(material: Any) -> bool:
    return bool(material.get(AS_MADE) == _state(material))


def is_copy(material: Any) -> bool:
    """A user's copy has the properties of its original, which still has the name."""
    name = material.get(AS_MADE, b"").partition(b":")[2].decode(errors="replace")
    return bool(name != material.name and name in bpy.data.materials)


def _state(material: Any) -> bytes:
    """Changes with whatever a user is likely to alter in a material."""
    found = [
        material.diffuse_color[:],
        material.use_backface_culling,
        material.surface_render_method,
        bool(material.animation_data),
    ]
    if tree := material.node_tree:
        found.append(sorted((k.from_socket.identifier, k.to_socket.identifier) for k in tree.links))
        for node in tree.nodes:
            image = getattr(node, "image", None)
            found += [node.bl_idname, node.mute, image and image.get(DIGEST)]
            found += [getattr(node, name, None) for name in ("interpolation", "extension")]
            for socket in node.inputs:
                value: Any = getattr(socket, "default_value", None)
                found.append(value[:] if hasattr(value, "__len__") else value)
    return f"{digest(repr(found).encode())}:{material.name}".encode()
