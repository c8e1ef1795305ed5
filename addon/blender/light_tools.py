"""What the core needs of Blender to light a level: its image decoders and its ray tracer."""

from itertools import pairwise
from operator import itemgetter
from pathlib import Path

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..core.arrays import Colour, Floats, Ints
from ..core.formats.images.image import Image
from ..core.geometry.polygons import Polygons
from ..core.level.lighting.casters import RayCaster
from ..core.level.lighting.colours import known_mean
from ..core.level.lighting.stage import LightTools
from .rna import read_pixels


def mean_colour(image: Image) -> Colour:
    if image.paletted:
        return known_mean(image)
    data = image.source.read_bytes() if isinstance(image.source, Path) else image.source
    block = bpy.data.images.new(image.name, 1, 1)
    try:
        block.pack(data=data, data_len=len(data))
        block.source, block.alpha_mode = "FILE", "CHANNEL_PACKED"
        pixels = read_pixels(block)
    finally:
        bpy.data.images.remove(block)
    red, green, blue = pixels.reshape(-1, 4).mean(axis=0)[:3].tolist() if len(pixels) else (1, 1, 1)
    return red, green, blue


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


LIGHT_TOOLS = LightTools(mean_colour, make_caster)
