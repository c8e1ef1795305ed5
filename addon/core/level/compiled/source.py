"""Reads a compiled level as the source of a level: its entities, faces, light and collision."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...digests import digest
from ...files.disk import GameFile
from ...files.file_system import GameFileSystem
from ...files.maps import map_bytes
from ...formats.bsp.lumps import parse_entities
from ...formats.bsp.reader import read_bsp
from ...formats.bsp.records import BspFile, Bytes, FaceLight, Family, PageLight
from ...formats.images.image_formats import IMAGE_SUFFIXES
from ...formats.images.paletted import WAD2_TEXTURE, WAD3_TEXTURE
from ...formats.map.records import Entity, MapFile
from ...games.detection import game_of_family, profile_of
from ...materials.image_files import read_file
from ...materials.pixels import Decoder
from ...memo import Memo
from ...options import ImportOptions, UserPaths
from ...paths import on_disk
from ...problems import BrushworkError, DamageError, Problem, ProblemKind
from ...progress import start_stage
from ..compiled_light import CompiledLight
from ..entities.game_map import EntityTable, interpret_entities
from ..light_styles import EVEN_LIGHT, compiled_styles
from ..lighting.lights import world_of
from ..loaded_source import Counts, GameResources, LoadedSource
from ..source import Source, text_faults
from .face_light import face_light_map
from .faces import SAME_PLACE, Seams, find_seams, merged
from .geometry import CompiledGeometry
from .page_light import FIRST_FILE_PAGE, page_light_map
from .solids import ModelUsers

_MODEL_KEY = re.compile(r"\*([0-9]{1,9})")
_SAME_TIME = 10.0  # Files that were unpacked or copied together differ by fewer seconds.


def read_bsp_source(
    path: Path,
    options: ImportOptions,
    chosen: UserPaths,
    decode: Decoder,
    memo: Memo,
    data: bytes | None,
) -> LoadedSource:
    data = map_bytes(path) if data is None else data
    try:
        return _loaded_source(path, data, options, chosen, decode)
    except DamageError as error:
        raise BrushworkError(f"{path.name} {error}") from error


def _loaded_source(
    path: Path, data: bytes, options: ImportOptions, chosen: UserPaths, decode: Decoder
) -> LoadedSource:
    files = GameFileSystem.for_map(path, Entity(0, ()), (), ())
    lit, ent = (_read(files, f"{path.stem}{suffix}") for suffix in (".lit", ".ent"))
    file = read_bsp(data, lit)
    text = _entity_text(file, ent, path)
    problems = [Problem(0, f"the level {each}", kind=ProblemKind.GEOMETRY) for each in file.damage]
    _report_if_older(files, path, f"{path.stem}.ent")
    entities, checksums = text.entities, text.checksums()
    if not text.worldspawn.pairs:
        entities = (Entity(0, (("classname", "worldspawn"),)), *entities)
        checksums[entities[0]] = 0
    models = _models_of(entities, len(file.model_boxes), problems)
    source = Source(
        entities=entities,
        brush_entities=frozenset(models),
        checksums=checksums,
        digest=digest(data, lit, ent),
        dialects=(file.version,),
        faults=tuple(text_faults(text)) if ent else (),
    )
    game = game_of_family(file.family) if options.game == "AUTO" else profile_of(options.game)
    table = interpret_entities(source, game)

    start_stage("Finding textures")
    suffix = WAD3_TEXTURE if file.family is Family.HALF_LIFE else WAD2_TEXTURE
    embedded = [
        GameFile(each.name.lower() + suffix, on_disk(path), partial(bytes, each.lump), each.name)
        for each in file.textures
        if each.lump
    ]
    resources = GameResources(path, table, options, chosen, decode, embedded, files)

    start_stage("Making meshes")
    origins = np.reshape([table.entities[index].origin for index in models], (-1, 3))
    origins[0] = 0  # The games ignore the world's origin.
    users = ModelUsers(*np.array(list(models.items()), np.int64).T, origins)  # type: ignore[call-arg]
    geometry = CompiledGeometry(file, table, users, resources, options)
    seams, light, light_map_uvs = find_seams(geometry.faces, geometry.surface_types), None, None
    # A bake could only do worse than the light that the level has.
    lighting = options.lighting_for(path)
    if lighting == "COMPILED" or (lighting == "LIGHTMAP" and file.light.is_there):
        start_stage("Reading the compiled light")
        read_page = cache(partial(_read_page, file, path, resources.files, decode))
        light, places = _compiled_light(file, table, geometry, seams, read_page)
        seams = seams.continuing(places, SAME_PLACE)
        light_map_uvs = (places + 0.5) / light.light_map.values.shape[1::-1]
    faces, is_tool = merged(geometry.faces, seams, geometry.surface_types, light_map_uvs)
    brush_count = len(file.brushes.models) if file.brushes else 0
    return LoadedSource(
        source=source,
        table=table,
        resources=resources,
        faces=faces,
        is_tool=is_tool,
        surface_types=geometry.surface_types,
        pivots=geometry.pivots,
        counts=Counts(len(text.entities), brush_count, brush_count, len(file.patches)),
        collision=geometry.collision,
        light=light,
        fogs=geometry.fogs,
        problems=[*text.problems, *problems],
        texture_names=[each.name for each in file.textures],
    )


def _read(files: GameFileSystem, name: str) -> bytes:
    """Read a file that goes with the level, or return b"" if there is none."""
    if file := files.companion(name):
        with files.reporting_errors(file.label):
            return file.read()
    return b""


def _report_if_older(files: GameFileSystem, path: Path, name: str) -> None:
    """Warn of a loose .ent file that a recompile has left behind. The game reads it too."""
    file = files.companion(name)
    is_loose = file and not file.member and on_disk(path) == path and path.exists()
    if file and is_loose and file.path.stat().st_mtime < path.stat().st_mtime - _SAME_TIME:
        files.report(f"{name} is older than the level, and still replaces its entities")


def _entity_text(file: BspFile, ent: bytes, path: Path) -> MapFile:
    """Return the entities of the level's .ent file if it has one, and else its own."""
    text = parse_entities(ent)
    if not text.worldspawn.pairs:
        # Radiant's entity definitions are .ent files too.
        message = f"{path.stem}.ent has no worldspawn, and is ignored"
        ignored = [Problem(0, message, kind=ProblemKind.FILE)] if ent else []
        return replace(file.entities, problems=(*file.entities.problems, *ignored))
    problems = (
        replace(each, message=f"in {path.stem}.ent: {each.message}") for each in text.problems
    )
    return replace(text, problems=tuple(problems))


def _models_of(entities: tuple[Entity, ...], count: int, problems: list[Problem]) -> dict[int, int]:
    """Map the index of each entity that shows one of the `count` models to it, the world first."""
    world = next(index for index, each in enumerate(entities) if each.classname == "worldspawn")
    models = {world: 0}
    for index, entity in enumerate(entities):
        if index != world and (match := _MODEL_KEY.fullmatch(entity.get("model"))):
            if 0 < int(match[1]) < count:
                models[index] = int(match[1])
            else:
                message = f'"model" is "{match[0]}", which the level does not have'
                problems.append(Problem(entity.line, message, kind=ProblemKind.KEY))
    return models


def _read_page(
    file: BspFile, path: Path, files: GameFileSystem, decode: Decoder, number: int
) -> Bytes | None:
    """Read a page of a Quake 3 level's light, from the level or else from its file beside it."""
    assert isinstance(file.light, PageLight)
    if number < len(file.light.pages):
        return np.asarray(file.light.pages[number])
    names = (f"{path.stem}/lm_{number % FIRST_FILE_PAGE:04}{suffix}" for suffix in IMAGE_SUFFIXES)
    if (found := next(filter(None, map(files.companion, names)), None)) is None:
        files.report(f"light maps are missing in {path.stem}/, so their faces have vertex light")
        return None
    with files.reporting_errors(found.label):
        if (pixels := decode(read_file(found))) is not None:
            return np.asarray(255 * pixels[::-1, :, :3].clip(0, 1) + 0.5, np.uint8)
    return None


def _compiled_light(
    file: BspFile,
    table: EntityTable,
    geometry: CompiledGeometry,
    seams: Seams,
    read_page: Callable[[int], Bytes | None],
) -> tuple[CompiledLight, Floats]:
    """Pack the level's light into one image. Also returns each face corner's place in it."""
    faces, types, rules = geometry.faces, geometry.surface_types, table.game.lights
    styles = compiled_styles(table.entities, world_of(table.entities), rules)
    is_lit = np.array([each.is_lit for each in types], np.bool_)[faces.types] & ~faces.is_tool
    if isinstance(file.light, FaceLight):
        light_map, places = face_light_map(file.light, faces, is_lit, seams, styles, rules.full)
    else:
        light_map, places = page_light_map(
            file.light, read_page, faces, is_lit, types, styles, rules.full
        )
    # As in the games, a model over a liquid takes the light of the floor under that.
    is_liquid = np.array([each.liquid for each in types], np.bool_)[faces.types]
    rows = np.flatnonzero(is_lit)
    light = CompiledLight(
        light_map,
        styles,
        rules.full,
        faces.surface.take(rows).polygons(),
        places[faces.surface.corners_of(rows)],
        (table.layers.is_world[faces.entities] & ~is_liquid)[rows],
        file.read_grid,
        is_there=bool((places != EVEN_LIGHT).any()),
    )
    return light, places
