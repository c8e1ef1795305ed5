"""Entity definition files into classes: their boxes, their models, and what their keys mean."""
