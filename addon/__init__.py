"""Brushwork: Quake-family levels in Blender, and curves that can be clicked.

Scripts use `brushwork.api`. Importing this package does not import Blender.
"""


def register() -> None:
    """Add Brushwork's operators, menus and panels to Blender."""
    from .blender import registration

    registration.register()


def unregister() -> None:
    """Remove everything that `register` added."""
    from .blender import registration

    registration.unregister()
