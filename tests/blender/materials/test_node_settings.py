"""The settings of a material's nodes, the arithmetic on constant colours, and edit detection."""

import bpy
import pytest

from brushwork.blender.materials.edits import identity_of, is_copy, is_unedited, store_edit_digests
from brushwork.blender.materials.images import ImageLibrary
from brushwork.blender.materials.nodes import Colours
from brushwork.blender.materials.shader_trees import build_shader
from brushwork.blender.stored import IDENTITY
from brushwork.core.formats.shaders.records import BlendMode
from brushwork.core.materials.specs import MaterialSpec


def shaded(**fields):
    material = bpy.data.materials.new("wall")
    build_shader(
        material, MaterialSpec("wall", flat_colour=(0.5, 0.25, 0.125), **fields), ImageLibrary()
    )
    return material


def nodes(material, kind):
    return [node for node in material.node_tree.nodes if node.type == kind]


def test_a_renamed_material_is_still_the_import_and_a_duplicate_is_the_users():
    material = shaded()
    material[IDENTITY] = "abc"
    store_edit_digests(material)
    copy = material.copy()
    assert (identity_of(material), identity_of(copy)) == ("abc", "own wall.001")
    bpy.data.materials.remove(copy)
    material.name = "renamed"
    assert not is_copy(material)
    assert identity_of(material) == "abc"


def test_a_setting_is_an_edit_but_a_nodes_width_or_a_fake_user_is_not():
    for on_node, name, value, is_edit in [
        (False, "use_fake_user", True, False),
        (True, "width", 333, False),
        (True, "mute", True, True),
        (False, "use_backface_culling", True, True),
        (False, "diffuse_color", (0, 1, 0, 1), True),
        (False, "pass_index", 3, True),
    ]:
        material = shaded()
        store_edit_digests(material)
        setattr(nodes(material, "BSDF_PRINCIPLED")[0] if on_node else material, name, value)
        assert is_unedited(material) != is_edit, name


def test_the_principled_bsdf_follows_the_spec():
    for fields, name, expected in [
        ({}, "Roughness", 1),
        ({}, "Specular IOR Level", 0),
        ({}, "Emission Strength", 0),
        ({}, "Base Color", (0.5, 0.25, 0.125, 1)),
        ({"glossy": True}, "Specular IOR Level", 0.5),
        ({"opacity": 0.4}, "Alpha", 0.4),
        ({"opacity": 0.4, "blend": BlendMode.ADD}, "Alpha", 0.4**2.2),
        ({"self_lit": 0.3}, "Emission Strength", 0.3),
        ({"self_lit": 0.3}, "Emission Color", (0.5, 0.25, 0.125, 1)),
        ({"sky": True}, "Base Color", (0, 0, 0, 1)),
        ({"sky": True}, "Emission Strength", 1),
    ]:
        value = nodes(shaded(**fields), "BSDF_PRINCIPLED")[0].inputs[name].default_value
        assert (value[:] if "Color" in name else value) == pytest.approx(expected), (fields, name)


def test_only_added_and_multiplied_surfaces_are_blended():
    for blend in BlendMode:
        material = shaded(blend=blend, opacity=0.5)
        assert (material.surface_render_method == "BLENDED") == (blend.name in ("ADD", "MULTIPLY"))
        assert material.diffuse_color[:] == (0.5, 0.25, 0.125, 0.5)


def test_a_surface_without_shadows_is_clear_to_shadow_rays():
    assert not nodes(shaded(), "MIX_SHADER")
    (mix,) = nodes(shaded(casts_shadows=False), "MIX_SHADER")
    factor, usual, shadow = (each.links[0] for each in mix.inputs)
    assert factor.from_socket.name == "Is Shadow Ray"
    assert (usual.from_node.type, shadow.from_node.type) == ("BSDF_PRINCIPLED", "BSDF_TRANSPARENT")


def test_constant_colours_are_combined_without_nodes():
    colours, a, b = Colours(None), (0.5, 2.0, 0.25), (0.25, 0.5, 1.0)
    assert colours.times(a, b) == (0.125, 1, 0.25)
    assert colours.plus(a, b) == (0.75, 2.5, 1.25)
    assert colours.minus(a, b) == (0.25, 1.5, 0)
    assert colours.at_most_white(a) == (0.5, 1, 0.25)
    assert colours.linear(b) == pytest.approx((0.25**2.2, 0.5**2.2, 1))
    assert colours.encoded(b) == pytest.approx((0.25 ** (1 / 2.2), 0.5 ** (1 / 2.2), 1))
