"""Blender's entry to the extension. The code is in `addon`."""


def register() -> None:
    from . import addon

    addon.register()


def unregister() -> None:
    from . import addon

    addon.unregister()


class glTF2ExportUserExtension:
    """The glTF exporter looks for a class of this name in every add-on."""

    def gather_tree_filter_tag_hook(self, tree: object, settings: object) -> None:
        from .addon.blender.exporter.gltf_hook import leave_out_omitted

        leave_out_omitted(tree)

    def gather_gltf_extensions_hook(self, gltf: object, settings: object) -> None:
        from .addon.blender.exporter.gltf_hook import mend_exported_lights

        mend_exported_lights(gltf)
