"""Drives a real Blender window from the inside, with simulated events.

A scenario is a generator that takes a `Window`. Blender handles events and redraws at each
`yield`, so every method of `Window` that sends input is used with `yield from`.
"""

import os
import runpy
import struct
import sys
import time
import traceback
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from .checkout import load_brushwork
from .window_launch import PASSED

# Turns of the event loop after which an event has been handled and its result drawn.
SETTLING_TURNS = 3
SECONDS_TO_WAIT = 60


class Window:
    def __init__(self, screen_file, photographs):
        self._screen_file = Path(screen_file)
        self._photographs = Path(photographs)
        self._mouse = (0, 0)

    # Looked up at each use, because undo and loading a file replace them.
    @property
    def window(self):
        return bpy.context.window_manager.windows[0]

    @property
    def area(self):
        """The largest 3D viewport."""
        views = [area for area in self.window.screen.areas if area.type == "VIEW_3D"]
        return max(views, key=lambda area: area.width * area.height)

    @property
    def space(self):
        return self.area.spaces.active

    @property
    def regions(self):
        """The viewport's main region, or all four of a quad view."""
        return [region for region in self.area.regions if region.type == "WINDOW"]

    def in_viewport(self):
        """A context in which the viewport's operators can be called."""
        return bpy.context.temp_override(
            window=self.window, area=self.area, region=self.regions[-1]
        )

    def settle(self):
        for _ in range(SETTLING_TURNS):
            yield

    def wait_until(self, condition):
        """For what Blender does on a timer of its own."""
        deadline = time.monotonic() + SECONDS_TO_WAIT
        while not condition():
            assert time.monotonic() < deadline, "It never happened."
            yield

    def look(self, eye, target=(0, 0, 0), projection="PERSP"):
        view, backwards = self.regions[-1].data, Vector(eye) - Vector(target)
        view.view_perspective = projection
        view.view_location = target
        view.view_distance = backwards.length
        view.view_rotation = backwards.to_track_quat("Z", "Y")
        yield from self.settle()

    def pixel_of(self, point, region=None):
        """Where in the window a point of the scene is drawn."""
        region = region or self.regions[-1]
        x, y = location_3d_to_region_2d(region, region.data, point)
        return region.x + round(x), region.y + round(y)

    def move(self, pixel):
        self._mouse = pixel
        self._send("MOUSEMOVE", "NOTHING")
        yield from self.settle()

    def press(self, key, **modifiers):
        """Press and release a key or button, as in `press("Z", ctrl=True)`."""
        self._send(key, "PRESS", **modifiers)
        yield
        self._send(key, "RELEASE", **modifiers)
        yield from self.settle()

    def hold(self, key, **modifiers):
        """Press a key and leave it down."""
        self._send(key, "PRESS", **modifiers)
        yield from self.settle()

    def click(self, pixel, **modifiers):
        yield from self.move(pixel)
        yield from self.press("LEFTMOUSE", **modifiers)

    def type(self, text):
        for letter in text:
            self._send("A", "PRESS", unicode=letter)
            self._send("A", "RELEASE")
        yield from self.settle()

    def show_sidebar(self, tab):
        self.space.show_region_ui = True
        yield from self.settle()
        sidebar = next(region for region in self.area.regions if region.type == "UI")
        sidebar.active_panel_category = tab
        sidebar.tag_redraw()
        yield from self.settle()

    def browse_to(self, folder):
        """In the file browser that an operator has opened. Returns its area."""
        yield from self.settle()
        area = next(each for each in self.window.screen.areas if each.type == "FILE_BROWSER")
        area.spaces.active.params.directory = bytes(folder) + b"/"
        yield from self.move((area.x + area.width // 2, area.y + area.height // 2))
        return area

    def screenshot(self, name):
        """Keep what is on the screen. It becomes build/screenshots/NAME.png."""
        yield from self.settle()
        # Blender's own screenshots are black on a virtual screen.
        (self._photographs / f"{name}.xwd").write_bytes(self._screen_file.read_bytes())

    def colour_at(self, pixel):
        """The red, green and blue of the screen at a pixel of the window, from 0 to 255."""
        dump = self._screen_file.read_bytes()
        header = struct.unpack(">25I", dump[:100])
        size, height, stride, colours = header[0], header[5], header[12], header[19]
        start = size + 12 * colours + stride * (height - 1 - pixel[1]) + 4 * pixel[0]
        return tuple(dump[start : start + 3][::-1])

    def _send(self, key, value, **more):
        self.window.event_simulate(key, value, x=self._mouse[0], y=self._mouse[1], **more)


def play(file, name, arguments, folder):
    """Step the scenario `name` of `file` to its end, then leave Blender."""
    window = Window(Path(folder) / "Xvfb_screen0", folder)

    def whole_run():
        yield from window.settle()
        yield from window.move(window.pixel_of((0, 0, 0)))
        yield from runpy.run_path(file)[name](window, *arguments)
        yield from window.settle()

    steps = whole_run()

    def step():
        try:
            next(steps)
        except StopIteration:
            print(PASSED)
        except BaseException:
            traceback.print_exc()
        else:
            return 0.01
        sys.stdout.flush()
        sys.stderr.flush()
        # An ordinary quit would ask about unsaved changes.
        os._exit(0)

    preferences = bpy.context.preferences
    preferences.view.show_splash = False
    preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    # Without a graphics card, smoothing takes most of a redraw.
    preferences.system.viewport_aa = "OFF"
    bpy.data.batch_remove(bpy.data.objects)
    load_brushwork().register()
    bpy.app.timers.register(step, persistent=True)
