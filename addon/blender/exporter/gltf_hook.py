"""Hooks for File > Export > glTF, which skip tool faces and omitted layers, and fix lights.

An omitted layer is one with TrenchBroom's Omit From Export. Blender's other exporters skip an
excluded collection. The glTF exporter writes it by default, but it asks each add-on's
`glTF2ExportUserExtension` what to leave out.
"""

from typing import Any

import bpy

from ...core.formats.gltf import LIGHTS, clamp_lights
from ..stored import OMITTED


def leave_out_omitted(tree: Any) -> None:
    omitted = {
        member
        for collection in bpy.data.collections
        if collection.get(OMITTED) and collection.hide_render
        for member in collection.all_objects
        if len(member.users_collection) == 1
    }
    for node in tree.nodes.values():
        if node.blender_object in omitted:
            node.keep_tag = False


def mend_exported_lights(gltf: Any) -> None:
    """Clamp negative lights and over-wide spot cones, which would make the file invalid."""
    clamp_lights((gltf.extensions or {}).get(LIGHTS, {}).get("lights", ()))
