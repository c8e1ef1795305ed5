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
        if bounce.is_on:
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
        _fences([*meshes, *statics], scenery),
    )


def _fences(meshes: Sequence[tuple[Mesh, Node]], scenery: Scenery) -> Fences:
    """Collect the faces that cast their image's shadow. One without an image casts none."""
    images = np.full(len(scenery.surface_types), -1)
    holes: list[Bools] = []
    for index in sorted({index for mesh, _ in meshes for index in mesh.surface_types}):
        surface = scenery.surface_types[index]
        image = surface.texture.image if is_fence(surface, scenery.table.game.lights) else None
        if image and (pixels := scenery.decode(image)) is not None:
            images[index] = len(holes)
            holes.append(pixels[..., 3] < 0.5)
    meshes = [each for each in meshes if (images[list(each[0].surface_types)] >= 0).any()]
    if not meshes:
        return NO_FENCES
    whole = PlacedFaces.join(placed_faces(*each) for each in meshes)
    # `placed_faces` reverses the corners of a mirrored model.
    uvs = np.vstack([mesh.uvs[:: -1 if np.prod(node.scale) < 0 else 1] for mesh, node in meshes])
    is_wanted = images[whole.surface_types] >= 0
    polygons, types = whole.take(np.flatnonzero(is_wanted))
    return Fences(
        polygons, uvs[is_wanted.repeat(whole.polygons.sizes)], images[types], tuple(holes)
    )
