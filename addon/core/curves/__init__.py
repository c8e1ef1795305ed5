"""Evaluates splines, builds their colliders, and finds ray hits on them and routes along them."""
