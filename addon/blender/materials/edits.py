"""Tells whether a material is still as it was made."""

from typing import Any

import bpy

from ...core.digests import digest
from ..rna_settings import SettingsReader
from ..stored import AS_MADE, IDENTITY
from .images import DIGEST
from .light_maps import LIGHT_MAP_OF

# Beside `AS_MADE`, a digest of a material's and its nodes' settings. It may be absent.
SETTINGS_AS_MADE = "brushwork_settings"
# Before its name, in the identity of a material or a collection that is the user's own.
OWN = "own "
# What Brushwork sets later, and what selecting or arranging the nodes changes.
_READER = SettingsReader(
    {
        "name",
        "use_fake_user",
        "use_nodes",
        "paint_active_slot",
        "paint_clone_slot",
        "width",
        "height",
    }
)


def stamp_material(material: Any) -> None:
    material[AS_MADE], material[SETTINGS_AS_MADE] = _state(material), _settings(material)


def is_as_made(material: Any) -> bool:
    settings = material.get(SETTINGS_AS_MADE)
    is_same = material.get(AS_MADE) == _state(material)
    return is_same and (settings is None or settings == _settings(material))


def is_copy(material: Any) -> bool:
    """A user's copy has the properties of its original, which still has the name."""
    name = material.get(AS_MADE, b"").partition(b":")[2].decode(errors="replace")
    return bool(name != material.name and name in bpy.data.materials)


def identity_of(material: Any) -> str:
    """What a slot's record calls it."""
    is_ours = IDENTITY in material and not material.library and not is_copy(material)
    return str(material[IDENTITY]) if is_ours else OWN + str(material.name_full)


def _state(material: Any) -> bytes:
    """ReloadReport with whatever a user is likely to alter in a material."""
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


def _settings(material: Any) -> bytes:
    nodes = material.node_tree.nodes if material.node_tree else ()
    images = [node.image for node in nodes if getattr(node, "image", None)]
    found: list[Any] = [_READER.unusual(each) for each in (material, *nodes)]
    found += [
        (image.is_dirty, image.packed_file and image.packed_file.size)
        for image in images
        if LIGHT_MAP_OF not in image
    ]
    found += [key for key, value in material.items() if isinstance(value, str | int | float)]
    return digest(repr(found).encode()).encode()
