"""Track layouts that several tests share, and ways to look at what stands on them."""

import bpy
import numpy as np

from .curves import (
    activate,
    add_block,
    add_curve,
    add_helix,
    add_instancer,
    add_spline,
    new_picker,
    world_matrix,
)


def add_bezier(name, *rows, width=3, **settings):
    """Each row is a point, and the vector to its forward handle."""
    points, arms = (np.array([[*row[side], 0][:3] for row in rows]) for side in (0, 1))
    spline = {"handles": "FREE"} | settings.pop("spline", {})
    track = add_curve(points, "BEZIER", name=name, width=width, spline=spline, **settings)
    for control, point, arm in zip(track.data.splines[0].bezier_points, points, arms, strict=True):
        control.handle_left, control.handle_right = point - arm, point + arm
    return track


def add_station():
    """A main line along X, a passing loop from 60 to 200, and a siding that leaves at 220."""
    return (
        add_bezier("Main", ((0, 0), (50, 0)), ((150, 0), (50, 0)), ((300, 0), (50, 0))),
        add_bezier("Loop", ((60, 0), (25, 0)), ((130, 9), (25, 0)), ((200, 0), (25, 0))),
        add_bezier("Siding", ((220, 0), (25, 0)), ((290, -20), (25, 0))),
    )


def add_every_kind_of_track():
    add_station()
    hilly = [(0, 40, 0), (60, 70, 5), (120, 30, -3), (200, 90, 8)]
    banked = {"tilt": [0, 0.3, -0.4, 0.1], "radius": [1, 1.5, 0.7, 1]}
    add_curve(hilly, "BEZIER", name="Banked", width=3, spline=banked)
    eased = banked | {"tilt_interpolation": "EASE", "radius_interpolation": "BSPLINE"}
    add_curve(hilly, "BEZIER", name="Eased", width=4, spline=eased).location = (0, 80, 0)
    add_curve(hilly, "NURBS", name="Nurbs", width=3, spline=banked).location = (0, 160, 0)
    weighted = [(x, y, z, w) for (x, y, z), w in zip(hilly, (1, 2, 0.5, 1), strict=True)]
    closed = {"use_cyclic_u": True, "order_u": 3}
    add_curve(weighted, "NURBS", name="Rational", width=3, spline=closed).location.y = 240
    corners = add_curve(hilly, name="Corners", width=5, spline={"tilt": [0, 0.2, 0, 0]})
    add_spline(corners, [(0, 0, 0), (30, 0, 0), (30, 30, 0), (0, 20, 0)], use_cyclic_u=True)
    corners.location.y = 360
    leaning = add_curve(hilly, "BEZIER", name="Leaning", width=2, spline={"use_cyclic_u": True})
    leaning.location, leaning.rotation_euler, leaning.scale = (
        (0, -300, 0),
        (0.2, 0, 1),
        (-1.5, 1, 1),
    )
    add_helix(name="Helix", width=3).location = (-60, 0, 0)
    piece = add_curve([(0, 0), (20, 5), (40, 0)], "BEZIER", name="Piece", width=3)
    add_instancer("Yard", piece).location = (-120, 50, 2)


def name_of(hit):
    """The name that an export gives to the track of a `CurveHit`."""
    instancer = f"{hit.instancer.name}/" if hit.instancer else ""
    return instancer + hit.object.name + f":{hit.spline}" * bool(hit.spline)


def random_rays(count, seed=0):
    """Rays from up to 60 degrees aslant, at points up to 3 beside the tracks. Many miss."""
    random, picker, rays = np.random.default_rng(seed), new_picker(), []
    splines = [
        (o, n) for o in bpy.data.objects if o.type == "CURVE" for n in range(len(o.data.splines))
    ]
    for row in random.integers(len(splines), size=count):
        curve, spline = splines[row]
        along = random.uniform(0, picker.at(curve, 0, spline).length)
        aim = np.append(random.uniform(-3, 3, 2), 0) + picker.at(curve, along, spline).point[:]
        direction = np.append(random.uniform(-1.2, 1.2, 2), -1)
        rays.append(((aim - 40 * direction).tolist(), direction.tolist()))
    return rays


def add_cars(*sizes):
    """Select blocks of these lengths, which stand in a line. The first is active."""
    cars = [
        add_block(f"Car {n}", (-1, -size / 2, 0), (1, size / 2, 3)) for n, size in enumerate(sizes)
    ]
    for each in bpy.context.selected_objects:
        each.select_set(False)
    for number, car in enumerate(cars):
        car.location = (0, -50 - 20 * number, 0)
        car.select_set(True)
    activate(cars[0])
    bpy.context.view_layer.update()
    return cars


def update():
    bpy.context.view_layer.update()


def positions(*objects, frame=None):
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    return np.array([world_matrix(each).translation for each in objects])


def shown(mesh):
    """Where the objects and instances that have this mesh are, sorted by X and then Y."""
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    found = [i.matrix_world.translation[:] for i in instances if i.object.original.data == mesh]
    return np.array(sorted(found, key=lambda point: np.round(point, 2).tolist()))


def ride_route(*stops, **options):
    """Each stop is a curve's name, a distance and perhaps a wait."""
    rows = [
        {"name": n, "spline": 0, "along": along, "wait": sum(wait)} for n, along, *wait in stops
    ]
    assert bpy.ops.object.ride_route(stops=rows, **options) == {"FINISHED"}
