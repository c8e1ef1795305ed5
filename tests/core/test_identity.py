"""The stored text forms of ids, which must match those in released .blend files."""

import pytest

from brushwork.core.identity import (
    DEFAULT_LAYER,
    Faces,
    GroupId,
    GroupKind,
    Part,
    Role,
    path_from_text,
    path_to_text,
)


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("mesh", Role(Part.MESH)),
        ("patch tools", Role(Part.PATCH, Faces.TOOLS)),
        ("collision", Role(Part.MESH, Faces.COLLISION)),
        ("brush collision", Role(Part.BRUSH, Faces.COLLISION)),
        ("light", Role(Part.LIGHT)),
        ("surface base/tools", Role(Part.DERIVED_LIGHT, name="surface base/tools")),
        ("curve_nurbs", Role(Part.SPLINE, name="curve_nurbs")),
    ],
)
def test_a_role_has_its_stored_text(text, role):
    assert (Role.from_text(text), role.to_text()) == (role, text)


def test_a_collections_path_has_its_stored_text():
    text = "/layer/group 12/player starts"
    path = DEFAULT_LAYER, GroupId(GroupKind.GROUP, "12"), GroupId.category("player starts")
    assert (path_from_text(text), path_to_text(path), path_from_text("")) == (path, text, ())
