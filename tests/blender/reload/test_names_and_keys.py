"""An object's name, keys and collection follow the map, unless the user has set them."""

from support.maps import layer
from support.reloading import conflicts, door, hall, import_map, lamp, named, reload, set_aside


def test_a_new_name_goes_to_the_object_and_its_mesh_and_a_dropped_key_goes(tmp_path):
    import_map(hall(tmp_path, gate=door(speed=9)))
    gate = named("gate")
    hall(tmp_path, gate=door().replace('"gate"', '"portal"'))
    reload()
    assert (gate.name, gate.data.name, gate.get("speed")) == ("portal", "portal", None)


def test_the_maps_key_replaces_a_number_and_the_users_copy_has_its_own_mesh(tmp_path):
    root = import_map(hall(tmp_path, gate=door(speed=9)))
    named("gate")["speed"] = 5
    hall(tmp_path, gate=door(speed="fast"))
    reload()
    assert conflicts(root) == [("gate", "key speed")]
    reload(prefer_map=True)
    assert (named("gate")["speed"], named("gate (mine)")["speed"]) == ("fast", 5)
    assert (set_aside(), named("gate (mine)").data.name) == (["gate (mine)"], "gate (mine)")


def test_a_move_to_the_layer_that_the_map_also_chose_is_no_conflict(tmp_path):
    upper = layer(7, name="Upper") + lamp(900, _tb_layer=7, targetname="high")
    root = import_map(hall(tmp_path, upper=upper))
    light, home = named("light"), named("high").users_collection[0]
    light.users_collection[0].objects.unlink(light)
    home.objects.link(light)
    hall(tmp_path, upper=upper, lamp=lamp(0, light="200", _tb_layer=7))
    reload()
    assert (conflicts(root), light.users_collection) == ([], (home,))
