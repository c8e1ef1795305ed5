from dataclasses import dataclass, fields, replace

from brushwork.core.formats.images.image import Image
from brushwork.core.formats.shaders.records import AlphaTest, BlendMode
from brushwork.core.materials.specs import MaterialSpec, material_identity

IMAGES = [Image(digest, "a.png", (1, 1), b"") for digest in "abc"]
OTHER_VALUES = {
    "name": "other",
    **dict.fromkeys(("image", "emission", "normals"), IMAGES[0]),
    "sky_box": tuple(IMAGES),
    "alpha_test": AlphaTest(1 / 255),
    "blend": BlendMode.ADD,
}


def identity(spec):
    return material_identity(spec, lambda image: image.digest)


def changed(each):
    return OTHER_VALUES.get(each.name, True if each.default is False else 0.25)


def test_every_field_changes_the_identity():
    plain = MaterialSpec("wall")
    others = [replace(plain, **{each.name: changed(each)}) for each in fields(plain)]
    assert len({*map(identity, [plain, *others])}) == len(others) + 1


def test_a_field_that_is_added_counts_whatever_its_type():
    @dataclass(frozen=True)
    class Layered(MaterialSpec):
        layers: tuple = (1.0, 1.0)

    values = [(1.0, 1.0), (), (1.0, 0.5), (0.5, 1.0), ("a",), ((IMAGES[0], 1),), ((IMAGES[1], 1),)]
    identities = [identity(Layered("wall", layers=value)) for value in values]
    assert len(set(identities)) == len(values)
    assert identities[0] == identity(MaterialSpec("wall"))


def test_the_identities_in_saved_files_still_hold():
    in_format_1 = fields(MaterialSpec)[:13]
    spec = MaterialSpec(**{each.name: changed(each) for each in in_format_1})
    assert identity(spec) == "5f45690456c04eb8d161767c"
