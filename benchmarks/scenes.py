"""Prints a digest of the scene that each map gives in each `surfaces` mode, and the time taken.

Run it on two checkouts and compare the outputs, to show that a change alters no result.
"""

import argparse
import hashlib
import sys
import time
from pathlib import Path

import bpy
import numpy as np

from brushwork.api import BrushworkError, import_map

MODES = ("BRUSHES", "UNION", "PLAYABLE")
KINDS = ("objects", "meshes", "curves", "lights", "cameras", "materials", "images", "collections")
# These differ from one import to the next.
UNSTABLE = {
    "brushwork_id",
    "brushwork_map",
    "brushwork_made",
    "brushwork_settings",
    "session_uid",
    "use_nodes",
}
FIELDS = {
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "INT": ("value", 1, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "INT16_2D": ("value", 2, np.int32),
    "BOOLEAN": ("value", 1, np.bool_),
}


def settings(owner):
    for prop in owner.bl_rna.properties:
        if prop.identifier not in UNSTABLE and not prop.is_readonly:
            value = getattr(owner, prop.identifier)
            if prop.type == "POINTER":
                yield getattr(value, "name", None)
            elif prop.type != "COLLECTION":
                yield np.array(value).tolist() if getattr(prop, "is_array", False) else value


def contents(block):
    yield from settings(block)
    yield sorted((key, repr(value)) for key, value in block.items() if key not in UNSTABLE)
    if isinstance(block, bpy.types.Mesh):
        yield [material.name for material in block.materials], len(block.polygons)
        # Blender 5.0 leaves a part of a new mesh's selection undefined.
        for attribute in (a for a in block.attributes if not a.name.startswith(".select")):
            name, width, dtype = FIELDS[attribute.data_type]
            values = np.zeros(width * len(attribute.data), dtype)
            attribute.data.foreach_get(name, values)
            yield attribute.name, values.tobytes()
    elif isinstance(block, bpy.types.Curve):
        for spline in block.splines:
            yield [[*settings(each)] for each in (spline, *spline.points, *spline.bezier_points)]
    elif isinstance(block, bpy.types.Material):
        for node in block.node_tree.nodes:
            yield [[*settings(each)] for each in (node, *node.inputs) if each.bl_idname]
        yield [(link.from_node.name, link.to_socket.name) for link in block.node_tree.links]
    elif isinstance(block, bpy.types.Collection):
        yield block.objects.keys(), block.children.keys()


def scene(imported):
    yield imported.counts.describe(), [(p.line, p.message, p.position) for p in imported.problems]
    for block in (block for kind in KINDS for block in getattr(bpy.data, kind)):
        if isinstance(block, bpy.types.Image):
            yield block.name, block.filepath, block.alpha_mode, block.get("brushwork_picture")
        else:
            yield from contents(block)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    seconds = 0.0
    for path in sorted(parser.parse_args().folder.rglob("*.map")):
        for mode in MODES:
            bpy.ops.wm.read_homefile(use_empty=True)
            start = time.perf_counter()
            try:
                found = scene(import_map(path, surfaces=mode))
            except BrushworkError as error:
                found = [str(error)]
            seconds += time.perf_counter() - start
            print(path, mode, hashlib.sha256(repr([*found]).encode()).hexdigest(), flush=True)
    print(f"The imports took {seconds:.1f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
