"""Wraps Blender's image decoders and ray tracer for `core`, which cannot import bpy."""

from functools import partial
from itertools import pairwise

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ..core.formats.images.image import Image
from ..core.geometry.polygons import Polygons
from ..core.level.lighting.stage import BlenderTools
from ..core.progress import on_main_thread
from .rays import make_caster
from .rna import read_pixels


def decode(image: Image) -> NDArray[np.float32] | None:
    data = image.content()
    block = bpy.data.images.new(image.name, 1, 1)
    try:
        block.pack(data=data, data_len=len(data))
        block.source, block.alpha_mode = "FILE", "CHANNEL_PACKED"
        pixels = read_pixels(block)
    finally:
        bpy.data.images.remove(block)
    return pixels if pixels.size and pixels.shape[2] == 4 else None


def tree_of(polygons: Polygons) -> BVHTree:
    faces = [range(first, last) for first, last in pairwise(polygons.starts.tolist())]
    return BVHTree.FromPolygons(polygons.corners.tolist(), faces)  # type: ignore[return-value]


BLENDER_TOOLS = BlenderTools(partial(on_main_thread, decode), make_caster)
UNBAKED_TOOLS = BLENDER_TOOLS._replace(make_caster=None)
LAYOUT_TOOLS = BLENDER_TOOLS._replace(only_lays_out=True)
