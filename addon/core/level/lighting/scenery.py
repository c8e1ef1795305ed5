"""Sorts a level's faces by what they do in a bake: take light, stop it, or pass it on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...games.lights import Bounce, EntityLight, LightRules
from ...geometry.polygons import Polygons
from ...materials.pixels import Decoder
from ...materials.surface_types import SurfaceType
from ..entities.game_map import EntityTable
from ..nodes import Mesh, Model, Node, PlacedFaces, placed_faces
from .lights import LightColours
from .shadows import NO_FENCES, Fences, drawn_opaque_types, is_fence
from .surface_lights import emits
from .texels import LitFaces


class Scenery(NamedTuple):
    """Everything that a bake needs to know of a level, except for its lights."""

    nodes: Sequence[Node]
    table: EntityTable
    surface_types: Sequence[SurfaceType]
    walls: PlacedFaces  # The opaque faces that cast shadows, without those of models.
    decode: Decoder


class Surfaces(NamedTuple):
    """The scenery as plain arrays. Two levels with equal surfaces and lights bake alike."""

    # For each lit face, as listed by `LitFaces`:
    polygons: Polygons
    normals: Floats  # For each corner.
    two_sided: Bools
    bodies: Ints  # The number of a door or another brush entity that casts no shadow, or else 0.
    minlight: Floats
    takes_light: Bools
    takes_dirt: Bools
    casts_shadows: Bools
    reflectivity: Floats
    floodlight: Floats  # (faces, 4) the colour and the distance of the shader's own floodlight.
    # For each face that casts a shadow:
    walls: Polygons
    is_sky: Bools
    is_unlit: Bools  # True if the face has no light map: it is a tool face, sky or a model's.
    fences: Fences


def static_meshes(nodes: Sequence[Node], rules: LightRules) -> Iterator[tuple[Mesh, Node]]:
    """Yield the meshes of the static models, which the compiler makes a part of the level."""
    classes = (*rules.static_classes, "misc_external_map")
    for node in nodes:
        if isinstance(node.content, Model) and node.entity and node.entity.classname in classes:
            yield from ((mesh, node) for mesh in node.content.meshes if not node.is_omitted)


def find_surfaces(
    scenery: Scenery, drawn: Sequence[Node], faces: LitFaces, bounce: Bounce
) -> Surfaces:
    """`faces` has the lit faces of the nodes in `drawn`."""
    nodes, table, types, walls, decode = scenery
    rules, entities = table.game.lights, {each.record: each for each in table.entities}
    is_opaque = drawn_opaque_types(types, rules)
    statics = [(mesh, node) for mesh, node in static_meshes(nodes, rules) if node.casts_shadows]
    models = PlacedFaces.join(placed_faces(*each) for each in statics)
    every = PlacedFaces.join([walls, models.take(np.flatnonzero(is_opaque[models.surface_types]))])
    is_unlit = ~np.array([each.is_lit for each in types], np.bool_)[every.surface_types]
    is_unlit[len(walls.polygons) :] = True

    keys = [
        rules.read_brush_entity(entities[n.entity]) if n.entity else EntityLight() for n in drawn
    ]
    flags = [(*own[1:], node.casts_shadows) for own, node in zip(keys, drawn, strict=True)]
    takes_light, takes_dirt, bounces, casts = (
        np.array(flags, np.bool_).reshape(-1, 4)[faces.owners].T
    )
    reflectivity, floodlight, colours = (
        np.zeros((len(types), 3)),
        np.zeros((len(types), 4)),
        LightColours(decode),
    )
    for index in np.unique(faces.types).tolist():
        if bounce.is_on and (bounce.off_lights or not emits(types[index])):
            reflectivity[index] = colours.reflected(types[index].texture, bounce)
        if flood := types[index].texture.shader.floodlight:
            floodlight[index] = *flood.colour, flood.distance
    meshes = [
        (mesh, node) for mesh, node in zip(faces.meshes, drawn, strict=True) if node.casts_shadows
    ]
    return Surfaces(
        faces.polygons,
        faces.normals,
        faces.two_sided,
        faces.groups * ~casts,
        np.reshape([each.minlight for each in keys], (-1, 3))[faces.owners],
        takes_light,
        takes_dirt & ~faces.two_sided,
        casts & is_opaque[faces.types],
        reflectivity[faces.types] * bounces[:, np.newaxis],
        floodlight[faces.types],
        every.polygons,
        np.array([each.sky for each in types], np.bool_)[every.surface_types],
        is_unlit,
        _fences([*meshes, *statics], scenery, colours),
    )


def _fences(meshes: Sequence[tuple[Mesh, Node]], scenery: Scenery, colours: LightColours) -> Fences:
    """Collect the glass, and the faces that cast their image's shadow. Both need an image."""
    types, rules = scenery.surface_types, scenery.table.game.lights
    images, tints = np.full(len(types), -1), np.ones((len(types), 2, 3))
    holes: list[Bools] = []
    for index in sorted({index for mesh, _ in meshes for index in mesh.surface_types}):
        surface = types[index]
        if surface.tool or not (image := surface.texture.image):
            continue
        if is_fence(surface, rules) and (pixels := scenery.decode(image)) is not None:
            images[index] = len(holes)
            holes.append(pixels[..., 3] < 0.5)
        elif rules.glass_tints and 0 < (opacity := surface.opacity or 1) < 1:
            images[index] = len(holes)
            holes.append(np.ones((1, 1), np.bool_))
            # A pane tints the light that leaves it. A liquid's one face stands for both its sides.
            tints[index, : 1 + surface.liquid] += opacity * np.subtract(colours.mean(image), 1)
    meshes = [each for each in meshes if (images[list(each[0].surface_types)] >= 0).any()]
    if not meshes:
        return NO_FENCES
    whole = PlacedFaces.join(placed_faces(*each) for each in meshes)
    polygons, own, uvs = whole.take(np.flatnonzero(images[whole.surface_types] >= 0))
    assert uvs is not None
    return Fences(polygons, uvs, images[own], tuple(holes), tints[own])
