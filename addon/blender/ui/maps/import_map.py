"""File > Import > Quake/id Tech Map, and dropping a level or an archive into a viewport."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Event, UILayout
from bpy_extras.io_utils import ImportHelper, poll_file_object_drop

from ....core.paths import GAME_ARCHIVES, LEVEL_SUFFIXES
from ....core.problems import BrushworkError
from ...paths import RELATIVE_PATH, file_path_property
from .progress_operator import StagedOperator
from .settings import OptionProperties, draw_options, preset_property
from .texture_paths import AddShownFolder

if TYPE_CHECKING:
    from ...map_import import Results

_FILTER = ";".join(f"*{suffix}" for suffix in (*LEVEL_SUFFIXES, *GAME_ARCHIVES))
_MAPS_PER_COLUMN = 30


class ImportBrushMap(StagedOperator, bpy.types.Operator, ImportHelper, OptionProperties):  # type: ignore[misc]
    """Import levels of Quake, Half-Life, Quake 2, Quake 3, Doom 3 and their relatives"""

    bl_idname = "import_scene.brush_map"
    bl_label = "Import Map"
    bl_options = {"UNDO", "PRESET"}

    filename_ext = ".map"
    filepath: file_path_property("HIDDEN", "SKIP_PRESET")  # type: ignore[valid-type]
    filter_glob: StringProperty(default=_FILTER, options={"HIDDEN"})  # type: ignore[valid-type]
    files: CollectionProperty(  # type: ignore[valid-type]
        type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"}
    )
    directory: StringProperty(  # type: ignore[valid-type]
        subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET", *RELATIVE_PATH}
    )

    is_chosen: BoolProperty(options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"})  # type: ignore[valid-type]
    # Declare `preset` after the paths. When a script calls the operator, the options that the
    # preset sets are lost unless another property was set first.
    preset: preset_property({"SKIP_SAVE"})  # type: ignore[valid-type]

    def draw(self, context: Context) -> None:
        def browse(row: UILayout) -> None:
            if AddShownFolder.poll(context):
                row.operator(AddShownFolder.bl_idname, text="", icon="FILE_FOLDER")

        assert self.layout
        draw_options(self, self.layout, browse)

    def invoke(self, context: Context, event: Event) -> Any:
        if self.is_chosen:
            return self.execute(context)
        # `invoke_popup` shows the options for dropped files, and otherwise opens the file browser.
        return self.invoke_popup(context)

    def execute(self, context: Context) -> Any:
        from ...map_import import ImportRequest, import_in_steps

        options, paths = self.import_options(), self._paths()
        if self.options.is_invoke and len(paths) == 1 and self._offer_maps(context, paths[0]):
            return {"CANCELLED"}
        requests = [ImportRequest(path, options) for path in paths]
        return self.start(context, import_in_steps(requests))

    def conclude(self, context: Context, results: "Results") -> None:
        from .first_view import show_imported

        outcomes, failures = results
        notes = []
        if outcomes and self.options.is_invoke:
            notes = show_imported([outcome.imported.collection for outcome in outcomes], context)
        for outcome in outcomes:
            said = f"Imported {outcome.path.name}: {outcome.imported.counts.describe()}"
            if outcome is outcomes[-1]:
                # Add the notes to the last report, which is the only one that the status bar shows.
                said = ". ".join([said, *notes])
            self.report_on(outcome, said)
        self.report_failures([failure.message for failure in failures], results)

    def _offer_maps(self, context: Any, archive: Path) -> bool:
        """Show a menu of an archive's maps if it has several. Returns whether it did."""
        from ....core.files.maps import maps_in_archive

        try:
            is_archive = archive.suffix.lower() in GAME_ARCHIVES and not bpy.app.background
            maps = maps_in_archive(archive) if is_archive else []
        except (BrushworkError, OSError):
            return False  # The import itself will report the error.
        settings = asdict(self.import_options())

        def draw(menu: Any, _: Any) -> None:
            menu.layout.operator_context = "INVOKE_DEFAULT"  # For the progress bar and the view.
            columns = menu.layout.column_flow(columns=-(-len(maps) // _MAPS_PER_COLUMN))
            for path in maps:
                text = path.relative_to(archive).as_posix()
                choice = columns.operator(ImportBrushMap.bl_idname, text=text, translate=False)
                for name, value in (settings | {"filepath": str(path), "is_chosen": True}).items():
                    setattr(choice, name, value)

        if len(maps) > 1:
            context.window_manager.popup_menu(draw, title=archive.name, icon="PACKAGE")
        return len(maps) > 1

    def _paths(self) -> list[Path]:
        single = Path(bpy.path.abspath(self.filepath))
        folder = Path(bpy.path.abspath(self.directory)) if self.directory else single.parent
        return [folder / file.name for file in self.files if file.name] or [single]


class MapFileHandler(bpy.types.FileHandler):
    bl_idname = "BRUSHWORK_FH_map"
    bl_label = "Quake/id Tech Map"
    bl_import_operator = ImportBrushMap.bl_idname
    bl_file_extensions = ";".join((*LEVEL_SUFFIXES, *GAME_ARCHIVES))

    @classmethod
    def poll_drop(cls, context: Context) -> bool:
        return bool(poll_file_object_drop(context))  # type: ignore[func-returns-value]
