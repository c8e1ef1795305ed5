"""Traced light, shadows, openness and baked texels, against values worked by hand."""

import math

import numpy as np
import pytest

from brushwork.core.formats.shaders.records import BlendMode, Shader
from brushwork.core.games.lights import Falloff, Light, LightKind, Tone
from brushwork.core.geometry.polygons import Polygons
from brushwork.core.level.lighting.compiler import toned
from brushwork.core.level.lighting.hemispheres import floodlit, sky_light, typical_floodlight
from brushwork.core.level.lighting.lights import LevelLight
from brushwork.core.level.lighting.samples import Samples
from brushwork.core.level.lighting.shadows import NO_FENCES, ShadowCasters, is_opaque
from brushwork.core.level.lighting.stage import BlenderTools
from brushwork.core.level.lighting.texels import Texels
from brushwork.core.level.lighting.tracer import LightTracer
from brushwork.core.level.nodes import Mesh
from brushwork.core.level.pipeline import load_level
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.materials.textures import Texture
from brushwork.core.options import ImportOptions
from support.games import QUAKE3
from support.maps import box, entity, save, world

POINT, SPOT, SUN, DOME, AREA = LightKind


def make_caster(polygons):
    """Cast rays against convex polygons, one polygon at a time."""

    def cast(origins, directions, lengths):
        faces, nearest = np.full(len(origins), -1), lengths.copy()
        for index in range(len(polygons)):
            ring = polygons.corners[polygons.starts[index] : polygons.starts[index + 1]]
            normal = np.cross(ring[1] - ring[0], ring[2] - ring[0])
            slopes = directions @ normal
            steps = (ring[0] - origins) @ normal / np.where(slopes == 0, 1e-20, slopes)
            inward = np.cross(normal, np.roll(ring, -1, axis=0) - ring)
            points = origins + directions * steps[:, None]
            is_hit = (points @ inward.T >= (inward * ring).sum(axis=1)).all(axis=1)
            is_hit &= (steps > 0) & (steps < nearest)
            faces[is_hit], nearest[is_hit] = index, steps[is_hit]
        return faces

    return cast


def roof(z, half=1e4, *, is_sky=False, fences=NO_FENCES):
    ring = [(-half, -half, z), (-half, half, z), (half, half, z), (half, -half, z)]
    walls = Polygons.uniform(np.array([ring], float))
    return ShadowCasters(walls, np.array([is_sky]), make_caster, fences)


def at_origin(casters, up=1.0, *, two_sided=False):
    """Make one sample at the origin."""
    normals, places = np.array([[0, 0, up]]), np.zeros((1, 2), np.int64)
    texels = Texels(places, places[0, :1], -normals, normals)
    return Samples(texels, places, np.array([two_sided]), casters)


def traced(*lights, at=(30, 0, 40), roof_z=-1e5, is_sky=False, up=1.0, two_sided=False):
    """Shine lights straight down from `at`, and return the light at the origin."""
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([(0, 0, -1), (0, 1, 0), (1, 0, 0), at])
    samples = at_origin(roof(roof_z, is_sky=is_sky), up, two_sided=two_sided)
    if lights[0].kind is DOME:
        return sky_light(samples, matrix[:3, :3], 1.0).repeat(3) * lights[0].strength
    _, light = LightTracer(samples, 1).light_of([LevelLight("a", each, matrix) for each in lights])
    return light.sum(axis=0)


SPLASHING = Light(AREA, 1e5, falloff=Falloff(power=2), backsplash=(0.1, 10))


@pytest.mark.parametrize(
    ("light", "scene", "value"),
    [
        (Light(POINT, 100), {}, 80),
        (Light(POINT, -100), {}, -80),
        (Light(POINT, 2), {}, 1.6),
        (Light(POINT, 100, gate=0.79), {}, 80),
        (Light(POINT, 100, gate=0.81), {}, 0),
        (Light(POINT, 100, falloff=Falloff(power=2, unit=30, nearest=60)), {}, 20),
        (Light(POINT, 100, angle_scale=0.25, falloff=Falloff(200)), {}, 95 * 0.75),
        (Light(POINT, 100, angle_scale=0.25), {"up": -1.0}, 0),
        (Light(POINT, 100), {"up": -1.0, "two_sided": True}, 80),
        (Light(POINT, 100), {"roof_z": 20, "is_sky": True}, 0),
        (Light(POINT, 100), {"roof_z": 39.5}, 80),
        (Light(POINT, 100), {"roof_z": 39}, 0),
        (Light(POINT, 100, shadows=False), {"roof_z": 20}, 80),
        (Light(SPOT, 100, cone=72), {}, 0),
        (Light(SPOT, 100, cone=76), {}, 80),
        (Light(SPOT, 100, cone=120, inner_cone=60), {}, 80 * 0.3 / (0.75**0.5 - 0.5)),
        (Light(SUN, 100), {"roof_z": 900}, 0),
        (Light(SUN, 100), {"roof_z": 900, "is_sky": True}, 100),
        (Light(SUN, 100, cone=20), {}, 100 * (1 - math.radians(10) ** 2 / 4)),
        (Light(DOME, 65), {}, 1 + 16 * np.sin(np.radians([9, 27, 45, 63])).sum()),
        (Light(AREA, 1e5, falloff=Falloff(power=2), size=(50, 10 * math.pi)), {}, 64000 / 3000),
        (SPLASHING, {}, 64000 / 2500 + 1e4 / 1800 * 0.5**0.5),
    ],
)
def test_a_point_gets_strength_times_falloff_angle_and_cone(light, scene, value):
    assert traced(light, **scene) == pytest.approx([value] * 3, rel=1e-4)


@pytest.mark.parametrize("height", [700, 800])
def test_area_lights_add_up_once_whether_near_or_far(height):
    light = Light(AREA, 1e7, falloff=Falloff(power=2))
    assert traced(light, light, at=(0, 0, height)) == pytest.approx([2e7 / height**2] * 3)


def test_minlights_take_the_largest():
    lights = [
        Light(POINT, 100, colour, is_minlight=True) for colour in ((1, 0.5, 0), (0.5, 1, 0.25))
    ]
    assert traced(*lights) == pytest.approx([80, 80, 20])


@pytest.mark.parametrize(
    ("centre", "radius", "is_hidden"),
    [
        ((0, 0, 100), 5, True),
        ((0, 0, 53), 5, False),
        ((36, 0, 100), 5, False),
        ((0, 36, 100), 2, True),
        ((0, 0, -99), 1, False),
    ],
)
def test_a_sphere_is_hidden_only_if_wholly_in_shadow(centre, radius, is_hidden):
    hidden = roof(50, 20).in_full_shadow(
        np.zeros((1, 3)), np.array([0]), np.array([centre], float), np.array([radius]), 4
    )
    assert hidden.tolist() == [is_hidden]


@pytest.mark.parametrize(("up", "is_sky"), [(1.0, False), (1.0, True), (-1.0, False)])
def test_openness_is_the_mean_reach_of_the_rays(up, is_sky):
    found = floodlit(at_origin(roof(30, is_sky=is_sky), up), 100.0)
    covered = (1 + (0.3 / np.cos(np.radians([11, 33, 55]))).sum()) / 4
    assert found == pytest.approx([1 if is_sky or up < 0 else covered])


@pytest.mark.parametrize("is_sky", [False, True])
def test_a_lone_roof_is_fully_open(is_sky):
    assert typical_floodlight(np.zeros((1, 3)), 100.0, roof(30, is_sky=is_sky)) == 1


@pytest.mark.parametrize(
    ("keys", "shader", "blocks"),
    [
        ({}, {}, True),
        ({"opacity": 1}, {}, True),
        ({"opacity": 0.9}, {}, False),
        ({"cut_out": True}, {}, False),
        ({"adds": True}, {}, False),
        ({"liquid": True, "opacity": 1}, {}, False),
        ({}, {"blend": BlendMode.ADD}, False),
        ({"sky": True}, {"blend": BlendMode.ADD}, True),
        ({}, {"surface_parms": frozenset({"trans"})}, False),
        ({}, {"surface_parms": frozenset({"fog"})}, False),
    ],
)
def test_only_solid_looking_faces_and_skies_stop_rays(keys, shader, blocks):
    assert (
        is_opaque(SurfaceType(Texture("a", shader=Shader(**shader)), **keys), QUAKE3.lights)
        == blocks
    )


@pytest.mark.parametrize(
    ("tone", "light", "value"),
    [
        (Tone(2, 1, 200), (200, 50, 10), (200, 50, 10)),
        (Tone(0.5, 0.5), (127.5, 0, 5.1), (127.5, 0, 25.5)),
    ],
)
def test_the_tone_scales_bends_and_clamps_with_the_hue_kept(tone, light, value):
    assert toned(np.array(light, float), tone) == pytest.approx(value)


def floor_texels(folder, *entities):
    """Bake a map, and return the red texel under each corner of the faces at a height of 0."""
    options = ImportOptions(game="QUAKE", lighting="LIGHTMAP")
    level = load_level(
        save(folder, *entities), options, tools=BlenderTools(make_caster=make_caster)
    )
    node = next(node for node in level.nodes if isinstance(node.content, Mesh))
    mesh, image = node.content, level.light_map.values
    points = (mesh.positions[mesh.corner_vertices] + node.matrix[:3, 3]).reshape(-1, 4, 3)
    places = (mesh.light_map_uvs * image.shape[1::-1] - 0.5).reshape(-1, 4, 2)
    (top,) = np.flatnonzero((points[..., 2] == 0).all(axis=1))
    assert places[top] == pytest.approx(places[top].round())
    assert sorted(np.ptp(places[top], axis=0)) == pytest.approx([4, 10])
    xs, ys = places[top].round().astype(int).T
    return points[top], image[ys, xs, 0]


FLOOR = box((0, 0, -16), (160, 64, 0))


def test_each_baked_texel_has_the_light_at_its_own_place(tmp_path):
    light = entity("light", origin="20 10 40", light=250, _anglescale=0)
    points, values = floor_texels(tmp_path, world(FLOOR, _range=1, _minlight=105), light)
    distances = np.linalg.norm(points - (20, 10, 39), axis=1)
    assert values == pytest.approx(np.maximum(250 - distances, 105), abs=1.6)


@pytest.mark.parametrize(
    ("classname", "keys", "value"),
    [("func_group", {}, 0), ("func_wall", {}, 90), ("func_wall", {"_shadow": 1}, 0)],
)
def test_an_entity_shades_the_floor_only_if_it_casts_shadows(tmp_path, classname, keys, value):
    cover = entity(classname, box((-16, -16, 16), (64, 80, 32)), **keys)
    light = entity("light", origin="20 10 200", light=90, delay=3, _anglescale=0)
    points, values = floor_texels(tmp_path, world(FLOOR, _range=1), cover, light)
    assert values.tolist() == np.where(points[:, 0] == 0, value, 90).tolist()
