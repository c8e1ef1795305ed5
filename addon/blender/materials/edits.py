"""Detects whether the user has edited or copied an imported material."""

from operator import attrgetter
from typing import Any

import bpy
from bpy.types import Material

from ...core.digests import digest
from ..rna_settings import SettingsReader
from ..stored import AS_MADE, IDENTITY
from .images import DIGEST
from .light_maps import LIGHT_MAP_OF

# Name of the custom property with a hash of a material's and its nodes' settings at import. An
# imported material may lack it.
_SETTINGS_AS_MADE = "brushwork_settings"
# A material or collection that the user made is identified by this prefix and its name, such as
# "own Brick".
OWN = "own "
# Changes to these settings are not user edits. They are made by Brushwork itself, or are side
# effects of texture painting and of resizing nodes.
_IGNORED = {"name", "use_fake_user", "use_nodes", "paint_active_slot", "paint_clone_slot"}
_READER = SettingsReader(_IGNORED | {"width", "height"})
_LINK_ENDS = attrgetter("from_socket.identifier", "to_socket.identifier")


def store_edit_digests(material: Material) -> None:
    material[AS_MADE], material[_SETTINGS_AS_MADE] = (
        _main_digest(material),
        _settings_digest(material),
    )


def is_unedited(material: Material) -> bool:
    settings = material.get(_SETTINGS_AS_MADE)
    is_same = material.get(AS_MADE) == _main_digest(material)
    return is_same and (settings is None or settings == _settings_digest(material))


def is_copy(material: Material) -> bool:
    """Tell whether the user made this material by duplicating an imported one.

    An imported material stores its own name in a custom property. A duplicate inherits that
    property, so the stored name belongs to another material.
    """
    name = material.get(AS_MADE, b"").partition(b":")[2].decode(errors="replace")
    return bool(name != material.name and name in bpy.data.materials)


def identity_of(material: Material) -> str:
    """Return the id by which a map's stored data refers to this material."""
    is_ours = material.get(IDENTITY) is not None and not material.library and not is_copy(material)
    return str(material[IDENTITY]) if is_ours else OWN + str(material.name_full)


def _main_digest(material: Material) -> bytes:
    """Return b"HASH:NAME": a hash of what a user is most likely to edit, and the name."""
    found: list[object] = [
        material.diffuse_color[:],
        material.use_backface_culling,
        material.surface_render_method,
        bool(material.animation_data),
    ]
    if tree := material.node_tree:
        found.append(sorted(map(_LINK_ENDS, tree.links)))
        for node in tree.nodes:
            image = getattr(node, "image", None)
            found += [node.bl_idname, node.mute, image and image.get(DIGEST)]
            found += [getattr(node, name, None) for name in ("interpolation", "extension")]
            for socket in node.inputs:
                value: Any = getattr(socket, "default_value", None)
                found.append(value[:] if hasattr(value, "__len__") else value)
    return f"{digest(repr(found).encode())}:{material.name}".encode()


def _settings_digest(material: Material) -> bytes:
    nodes = material.node_tree.nodes if material.node_tree else ()
    images = filter(None, (getattr(node, "image", None) for node in nodes))
    found: list[object] = [_READER.non_default(each) for each in (material, *nodes)]
    found += [
        (image.is_dirty, image.packed_file and image.packed_file.size)
        for image in images
        if LIGHT_MAP_OF not in image
    ]
    found += [key for key, value in material.items() if isinstance(value, str | int | float)]
    return digest(repr(found).encode()).encode()
