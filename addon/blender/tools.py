"""Wraps Blender's image decoders and ray tracer for `core`, which cannot import bpy."""

from itertools import pairwise
from operator import itemgetter

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.formats.images.image import Image
from ..core.geometry.polygons import Polygons
from ..core.level.lighting.shadows import RayCaster
from ..core.level.lighting.stage import BlenderTools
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


def make_caster(polygons: Polygons) -> RayCaster:
    tree = tree_of(polygons)

    def cast(origins: Floats, directions: Floats, lengths: Floats) -> Ints:
        hits = map(tree.ray_cast, origins.tolist(), directions.tolist(), lengths.tolist())
        return np.array(
            [-1 if face is None else face for face in map(itemgetter(2), hits)], np.int64
        )

    return cast


BLENDER_TOOLS = BlenderTools(decode, make_caster)
