"""Starts the modal picker in a real window, and looks at what it is doing."""

import bpy

from brushwork.blender.ui.picking import pick_curve

from .curves import add_block, add_curve


def add_rail(name, z=0):
    """A straight track along X, 20 long and 2 wide."""
    return add_curve([(-10, 0, z), (10, 0, z)], name=name, width=2)


def add_box(location, name="Box"):
    """A cube of side 2."""
    box = add_block(name, (-1, -1, -1), (1, 1, 1))
    box.location = location
    return box


def start_picking(window):
    yield from window.settle()
    with window.in_viewport():
        bpy.ops.ed.undo_push(message="Before picking")
        assert bpy.ops.view3d.pick_curve("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
    yield from window.settle()


def is_picking(window):
    running = window.window.modal_operators
    return any(each and each.bl_idname == "VIEW3D_OT_pick_curve" for each in running)


def settings():
    return bpy.context.window_manager.curve_picker


def selected():
    return {each.name for each in bpy.context.view_layer.objects.selected}


def hovered():
    """The lines of the label beside the pointer, or None."""
    highlight = pick_curve._session._overlay._highlight
    return highlight and highlight.lines


def our_handlers():
    names = ("depsgraph_update_post", "frame_change_post", "undo_post", "redo_post")
    handlers = [handler for name in names for handler in getattr(bpy.app.handlers, name)]
    return [
        handler for handler in handlers if handler.__module__.startswith("brushwork.blender.curves")
    ]


def assert_nothing_is_left(window):
    assert not is_picking(window)
    assert not our_handlers()
    assert not bpy.types.STATUSBAR_HT_header.draw.__module__.startswith("brushwork")
    if session := pick_curve._session:
        assert not any([session.is_running, session._overlay._handles, hovered()])
        assert not session._watcher._curves.instances


def last_used(operator):
    return bpy.context.window_manager.operator_properties_last(operator)
