"""Brushes' edits are repeated in a newer file."""

import pytest

from brushwork.core.writing.brush_merge import carried_darkradiant, merge_brush_edits
from support.maps import box, entity, parsed, world

A, B, C = (box((x, 0, 0), (x + 32, 48, 64), name) for x, name in ((0, "a"), (100, "b"), (200, "c")))
TALL_B, LOW_B = (box((100, 0, 0), (132, 48, height), "b") for height in (1024.5, 8))
LAMP = entity("light", origin="0 0 0")


def merged(base, mine, theirs, answer=None):
    asked = []
    found = merge_brush_edits(
        *map(parsed, (base, mine, theirs)), lambda e: asked.append(e) or answer
    )
    return found.edited.decode(), asked


def test_edits_to_different_brushes_are_both_kept():
    assert merged(world(A, B), world(A, TALL_B), LAMP + world(C, B)) == (
        LAMP + world(C, TALL_B),
        [],
    )


def test_an_edit_that_the_file_has_already_is_not_made_again():
    assert merged(world(A), world(A, B), world(A, B, C)) == (world(A, B, C), [])


@pytest.mark.parametrize(("answer", "wanted"), [(True, TALL_B), (None, TALL_B), (False, LOW_B)])
def test_a_brush_that_both_have_changed_is_a_conflict(answer, wanted):
    assert merged(world(A, B), world(A, TALL_B), world(A, LOW_B), answer) == (world(A, wanted), [0])


def test_a_brush_that_goes_to_another_entity_takes_the_files_change_along():
    found = merged(world(A, B), world(A) + entity("func_wall", B), world(A, LOW_B))
    assert found == (world(A) + entity("func_wall", LOW_B), [])


def test_darkradiants_layers_follow_their_nodes():
    def info(*layers):
        return "NodeToLayerMapping\n{\n" + "".join(f"\t\tNode {{ {n} }}\n" for n in layers) + "}\n"

    old, new = world(A, B, C) + LAMP, world(TALL_B, C) + LAMP + entity("new")
    assert carried_darkradiant(info(1, 2, 3, 4, 5), parsed(old), parsed(new)) == info(1, 3, 4, 5, 0)
