"""Chooses an entity's model from its keys, its class definition, or the game's built-in classes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

from ...files.classes import ClassLibrary
from ...formats.definitions.decls import read_model_def, read_skin
from ...formats.definitions.expressions import Expression, Value, number_of, text_of
from ...formats.definitions.records import EntityClass
from ...formats.images.image_formats import IMAGE_SUFFIXES
from ...formats.map.records import Entity
from ...formats.models.records import Variant
from ...games.entities import MAX_VALUE, GameEntity
from ...games.models import ModelRules, is_marker
from ...paths import path_parts

# `model` values that are not model files: brush models, particles and editor icons.
_NO_MODEL = re.compile(r"\*.*|.*\.prt|.*\beditor/.*", re.DOTALL)
_MAX_INHERITED = 16
_UNKNOWN = EntityClass()


class NameSource(Enum):
    """Where a model's name came from: an entity key, a class definition or a built-in class."""

    ENTITY = auto()
    DEFINITION = auto()
    BUILT_IN = auto()


@dataclass(frozen=True, slots=True)
class ModelChoice:
    path: str  # The model's path, as written.
    name_source: NameSource
    variant: Variant
    skin_name: str = ""  # Set if the skin is given by name, and not by number.
    # Shaders to replace, as (old name, new name). The first match wins, and a leading * matches any
    # prefix.
    remaps: tuple[tuple[str, str], ...] = ()
    # From the entity's class definition. Overrides its scale keys.
    scale: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    unit: float = 1.0  # Map units for each unit of the model's file.

    @property
    def name(self) -> str:
        return "/".join(path_parts(self.path))


class ModelChoices:
    def __init__(
        self,
        classes: ClassLibrary,
        rules: ModelRules,
        worldspawn: Entity,
        unit: float,
        *,
        is_compiled: bool = False,
    ) -> None:
        """`unit` is the scale for models if the game's GameConfig.cfg gives none."""
        self._classes, self._rules, self._unit = classes, rules, unit
        self._world: Value = {key.strip().lower(): value for key, value in worldspawn.pairs}
        # A compiled level already has the triangles of this class's models among its own faces.
        self._built_in = rules.compiled_class if is_compiled else None
        self._declared = cache(self._with_declarations)

    def of(self, entity: GameEntity, *, has_brushes: bool) -> Iterator[ModelChoice]:
        """Yield the models that an entity might show, best first.

        An entity that names its model in a `model` key has only one candidate.
        """
        if entity.classname == self._built_in:
            return
        for choice in self._choices(entity, has_brushes=has_brushes):
            name = choice.name
            if name and not _NO_MODEL.fullmatch(name) and not name.endswith(IMAGE_SUFFIXES):
                yield self._declared(choice if choice.scale else self._scaled(choice, entity))

    def _scaled(self, choice: ModelChoice, entity: GameEntity) -> ModelChoice:
        """Apply the model scale from the game's GameConfig.cfg.

        A uniform scale that depends on no entity key goes into `unit`, and is applied to the mesh.
        Any other goes into `scale`, and is applied to the object.
        """
        asked: list[str] = []

        def value_of(key: str) -> Value:
            asked.append(key)
            return entity.get(key) or None

        configured = self._classes.model_scale
        scale = _scale(configured(value_of)) if configured else ()
        if not scale:
            return replace(choice, unit=1.0 if asked else self._unit)
        is_unit = not asked and len(set(scale)) == 1 and scale[0] > 0
        return replace(choice, unit=scale[0]) if is_unit else replace(choice, scale=scale)

    def _choices(self, entity: GameEntity, *, has_brushes: bool) -> Iterator[ModelChoice]:
        rules, defined = self._rules, self._classes.find(entity.get("classname")) or _UNKNOWN
        asked: set[str] = set()

        def value_of(key: str) -> Value:
            asked.add(key)
            default = defined.keys[key].default if key in defined.keys else ""
            return self._world if key == "worldspawn" else entity.get(key) or default or None

        def evaluated(model: Expression | None, name_source: NameSource) -> list[ModelChoice]:
            return [_choice(model(value_of), name_source, entity)] if model else []

        keys = (rules.brush_model_key,) if has_brushes else rules.model_keys
        own = next(filter(None, map(entity.get, keys)), "")
        if has_brushes:
            yield from [_choice(own, NameSource.ENTITY, entity)] if own else ()
            return
        if not is_marker(entity.classname):
            by_class = evaluated(defined.model, NameSource.DEFINITION)
            if own and not (asked.intersection(keys) and by_class[0].path):
                yield _choice(own, NameSource.ENTITY, entity)
                return
            yield from by_class
            if own:
                return
            if not by_class:
                skin = value_of("skin")
                yield _choice(
                    {"path": value_of("model"), "skin": skin}, NameSource.DEFINITION, entity
                )
        yield from evaluated(
            rules.classes.get(entity.classname, _UNKNOWN).model, NameSource.BUILT_IN
        )

    def _with_declarations(self, choice: ModelChoice) -> ModelChoice:
        """Resolve the Doom 3 declarations that a model's or skin's name may refer to."""
        name, mesh = choice.name, ""
        for _ in range(_MAX_INHERITED):
            if (text := self._classes.model_def(name)) is None:
                break
            name, own_mesh, skin, offset = read_model_def(text)
            mesh = mesh or own_mesh
            choice = replace(
                choice, skin_name=choice.skin_name or skin, offset=choice.offset or offset
            )
        skin_name = "/".join(path_parts(choice.skin_name))
        remaps = read_skin(self._classes.skin(skin_name) or "") if skin_name else []
        return replace(choice, path=mesh or choice.path, remaps=(*choice.remaps, *remaps))


def _choice(result: Value, name_source: NameSource, entity: GameEntity) -> ModelChoice:
    """Make a `ModelChoice` from a model path, or from a dict with a "path" item.

    If the dict has no "skin", "frame" or "body" (Half-Life's choice of submodels), the entity's key
    of that name is used.
    """
    given = result if isinstance(result, dict) else {"path": result}

    def setting(name: str) -> Value:
        value = given.get(name)
        return entity.get(f"_{name}") or entity.get(name) if value is None else value

    skin, frame, body = map(setting, ("skin", "frame", "body"))
    is_number = re.fullmatch(r"[-+.\d]*", text_of(skin))
    return ModelChoice(
        text_of(given.get("path")).strip().removeprefix(":"),
        name_source,
        Variant(*(int(number_of(each)) for each in (skin, frame, body))),
        "" if is_number else text_of(skin),
        _remaps(entity),
        _scale(given.get("scale")),
    )


def _scale(result: Value) -> tuple[float, ...]:
    """Parse one or three scale factors. From any other list, take the first usable item."""
    if isinstance(result, list) and not (
        len(result) == 3 and all(type(s) is float for s in result)
    ):
        return next(filter(None, (_scale(s) for s in result)), ())
    numbers = list(map(number_of, result if isinstance(result, list) else text_of(result).split()))
    is_usable = len(numbers) in (1, 3) and all(0 < abs(each) <= MAX_VALUE for each in numbers)
    return tuple(numbers * 3)[:3] if is_usable else ()


def _remaps(entity: GameEntity) -> tuple[tuple[str, str], ...]:
    """Read an entity's `_remap` keys, longest first, since q3map2 takes the longest match."""
    remaps = []
    for key, value in entity.record.pairs:
        if key[:6].lower() == "_remap" and value.strip():
            old, _, new = (part.strip() for part in value.partition(";"))
            if old and new:
                remaps.append(("*" + "/".join(path_parts(old.removeprefix("*"))), new))
            else:
                entity.report(key.lower(), "but needs two shaders with a ; between them; ignored")
    return tuple(sorted(remaps, key=lambda pair: -len(pair[0])))
