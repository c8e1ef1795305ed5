"""The curve picker's tool, panel, overlay and state."""
