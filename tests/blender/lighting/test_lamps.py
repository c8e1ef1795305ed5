"""Blender's lamps, as Cycles sees them."""

import bpy
import numpy as np
import pytest

from support.archives import indices, wad, write
from support.lighting import lamp_light_at
from support.maps import box, entity, room, save, world
from support.reloading import conflicts, import_map, named, reload, reopen

FLOOR = box((-512, -512, -16), (512, 512, 0))
SLAB = (-32, -32, 48), (32, 32, 56)


def lamp(**keys):
    return entity("light", **{"origin": "0 0 128", **keys})


def on_floor(*distances):
    return lamp_light_at([(x, 0, 0) for x in distances], scale=1 / 32).mean(axis=1)


@pytest.mark.parametrize(
    ("keys", "falloff"),
    [
        ({"light": 400}, lambda d: np.maximum(400 - d, 0)),
        ({"light": 200, "delay": 1}, lambda d: 1 / d),
        ({"light": 200, "delay": 2}, lambda d: 1 / d**2),
        ({"light": 200, "delay": 3}, np.ones_like),
        ({"light": 400, "delay": 5}, lambda d: 1 / (d + 128) ** 2),
    ],
)
def test_a_lamp_fades_as_its_light_does(tmp_path, keys, falloff):
    import_map(save(tmp_path, world(FLOOR), lamp(**keys)))
    places = np.array([0, 128, 256, 450])
    distances = np.hypot(places, 127)
    found, wanted = on_floor(*places), falloff(distances) * (127 / distances) ** (1 / 2.2)
    assert found / found[0] == pytest.approx(wanted / wanted[0], abs=0.03)


@pytest.mark.parametrize(
    ("blocker", "shades"),
    [
        (entity("func_door", box(*SLAB)), False),
        (entity("func_wall", box(*SLAB), _shadow=1), True),
        (entity("func_detail", box(*SLAB)), True),
        (entity("func_group", box(*SLAB, "*slime")), False),
    ],
)
def test_what_casts_shadows(tmp_path, blocker, shades):
    write(tmp_path, {"a.wad": wad({"*slime": indices(0)})})
    import_map(save(tmp_path, world(FLOOR, wad="a.wad"), lamp(), blocker))
    under, beside = on_floor(0, 128)
    assert under / beside < 0.3 if shades else under > beside


def test_lamps_that_are_alike_are_each_their_own(tmp_path):
    lights = [lamp(style=style) for style in (4, 4, 0, 2, 0)]
    import_map(save(tmp_path, world(FLOOR), *lights))
    driven = [each for each in bpy.data.lights if each.animation_data]
    assert (len(bpy.data.lights), len(driven)) == (5, 3)
    for light in driven:
        variables = light.animation_data.drivers.find("energy").driver.variables
        assert {each.targets[0].id for each in variables} == {light}


def test_a_glb_has_a_lamps_colour(tmp_path):
    import_map(save(tmp_path, world(FLOOR), lamp(_color="255 0 0")))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"), export_lights=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert [each.color[:] for each in bpy.data.lights] == [(1, 0, 0)]


def test_a_light_that_starts_off_is_kept_and_lights_nothing(tmp_path):
    import_map(save(tmp_path, world(FLOOR), lamp(targetname="a", spawnflags=1)))
    assert named("a").data.energy > 0
    assert on_floor(0) == [0]


def test_a_style_plays_with_the_timeline_and_keeps_the_users_power(tmp_path):
    root = import_map(save(tmp_path, world(FLOOR), lamp(style=4)))
    named("light").data["power"] = 7.0
    reload()
    assert conflicts(root) == []
    reopen(tmp_path)
    scene, powers = bpy.context.scene, []
    scene.render.fps = 10
    for frame in range(1, 5):
        scene.frame_set(frame)
        powers.append(named("light").evaluated_get(bpy.context.view_layer.depsgraph).data.energy)
    assert powers == [7, 0, 7, 0]
    save(tmp_path, world(FLOOR), lamp())
    reload()
    assert (named("light").data.energy, named("light").data.animation_data) == (7, None)


@pytest.mark.parametrize(
    ("classname", "keys", "offset"),
    [
        ("func_door", {"angle": -1}, (0, 0, 0)),
        ("func_door", {"angle": 90, "spawnflags": 1}, (0, 56, 0)),
        ("func_plat", {"height": 40}, (0, 0, -40)),
        ("func_plat", {"height": 40, "targetname": "a"}, (0, 0, 0)),
    ],
)
def test_movers_start_where_the_game_puts_them(tmp_path, classname, keys, offset):
    import_map(save(tmp_path, world(FLOOR), entity(classname, box(), **keys)), scale=1)
    (mover,) = (each for each in bpy.data.objects if each["classname"] == classname)
    bpy.context.view_layer.update()
    assert mover.location[:] == (32, 32, 32)
    assert (mover.matrix_world.translation - mover.location)[:] == offset


def test_a_hidden_surface_light_is_a_lamp_in_the_colour_of_its_list(tmp_path):
    write(tmp_path, {"lights.rad": b"\xef\xbb\xbf// lamps\r\nGLOW\t255 0 0 5000\r\n"})
    glow = entity("func_wall", box((96, 96, 200), (160, 160, 208), "glow"), rendermode=4)
    import_map(save(tmp_path, world(*room()), glow), game="HALF_LIFE")
    assert {each.type for each in bpy.data.lights} == {"AREA"}
    ((red, green, blue),) = lamp_light_at([(128, 128, 0)], scale=1 / 32)
    assert red > 0.3 > 3 * max(green, blue)


def test_the_lamps_of_a_surface_share_a_light_and_follow_the_map_together(tmp_path):
    def saved(tiles, strength):
        glowing = [box((256 * x, 0, 0), (256 * x + 64, 64, 64), "glow") for x in range(tiles)]
        return save(tmp_path, world(*glowing), lamp(_surface="glow", light=strength))

    def lamps():
        return [each.data for each in bpy.data.objects if each.type == "LIGHT"]

    root = import_map(saved(3, 100))
    (light,) = bpy.data.lights
    assert lamps() == [light] * 18
    light.color, power = (1, 0, 0), light.energy
    saved(3, 200)
    reload()
    assert (light.energy > 2 * power, light.color[:]) == (True, (1, 0, 0))
    assert (lamps(), conflicts(root)) == ([light] * 18, [])

    light.color, power = (1, 1, 1), light.energy
    saved(2, 300)
    reload()
    assert (lamps(), list(bpy.data.lights), conflicts(root)) == ([light] * 12, [light], [])
    assert light.energy > power


def test_a_wide_surface_has_as_many_lamps_as_the_compiler_has_lights(tmp_path):
    """ericw-tools 2.0 makes 9 lights on this pool, since qbsp cuts its face at 224 units."""
    pool, template = box((0, 0, 0), (256, 256, 64), "*slime"), entity("light", _surface="*slime")
    import_map(save(tmp_path, world(*room(), pool), template))
    assert sum(each.type == "LIGHT" for each in bpy.data.objects) == 9


def test_a_liquid_without_its_texture_stops_a_lamps_light(tmp_path):
    pool, light = box((0, 0, 0), (256, 256, 64), "*water"), entity("light", origin="128 128 128")
    import_map(save(tmp_path, world(*room(), pool), light), scale=1)
    below, above = lamp_light_at([(128, 128, 0), (128, 128, 256)], [(0, 0, 1), (0, 0, -1)])[:, 0]
    assert below < 0.2 * above
