"""Evaluates splines, builds their colliders, and finds ray hits on them and routes along them."""

# By default, a spline's end joins another spline within this many world units. The sidebar shows
# this, so it is here, where reading it does not load NumPy.
TOLERANCE = 0.05
