"""Names a level's nodes, so that each keeps its path in Godot from one export to the next.

An inherited scene finds the nodes that the user has edited by their paths. So a .glb lists in its
extras every name that it and its forerunners have given out, and the next export to that file gives
each entity the same name and folder. A deleted entity stays on the list, and keeps its name taken.

An *item* is the node of an object or a body. Its *parts* are the nodes that belong to it, such as
its meshes and shapes.
"""

import json
import re
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...editors import trenchbroom
from ...formats.gltf import LIGHTS, Gltf, Json
from ...identity import Faces, Part, Role, path_to_text
from ...reload.manifest import ALL_PAIRS, ObjectRecord
from ..recognition import USERS_OWN, recognise, state_of
from ..scene import EngineScene
from ..tree import NodeTree

_FORBIDDEN = re.compile(r'[.:@/"%]')  # Godot turns each of these into an underscore.
_COMMANDS = "noimp|(conv)?col(only)?|rigid|navmesh|occ(only)?|vehicle|wheel|alpha|vcol|loop|cycle"
# Matches the character before a word that Godot reads as an import command: "big_wheel" becomes a
# vehicle's wheel.
_BEFORE_COMMAND = re.compile(
    rf'[-_.:@/"%](?=({_COMMANDS})([\d_.:@/"%\0- ]*$| ))|\$(?={_COMMANDS})', re.IGNORECASE
)
_NUMBER = re.compile(r"\.\d{3,}$")
_KEY = "brushwork_names"
_ROOT = ""  # The name of the folder of a node that is at the top of the scene.


def without_commands(name: str) -> str:
    """Change a name so that Godot reads no import command in it."""
    return _BEFORE_COMMAND.sub(" ", name)


class _Item(NamedTuple):
    record: ObjectRecord  # Its `name` is the node's name.
    folder: str | None  # None for an item that is the child of another item.
    parts: list[ObjectRecord]


@dataclass(slots=True)
class NameList:
    """The names that the exports to one file have given out."""

    items: list[_Item] = field(default_factory=list)
    # By name, each folder's parent folder, and its `path_to_text`, which is "" if it is unknown.
    folders: dict[str, tuple[str, str]] = field(default_factory=dict)
    # True if the list was made from the nodes of a .glb that has no list.
    is_from_nodes: bool = False

    def names(self) -> Iterator[str]:
        yield from self.folders
        yield from (each.name for item in self.items for each in (item.record, *item.parts))


class _Namer:
    """Gives out names that are unique in the whole scene. Godot would number any others."""

    def __init__(self, taken: Iterator[str]) -> None:
        # Godot gives the scene's name to the root before it names any node.
        self._taken = {"Scene", *(_FORBIDDEN.sub("_", name) for name in taken)}
        self._counts = Counter[str]()

    def like_godot(self, wanted: str) -> str:
        """Return `wanted`, or if that is taken, a name such as "wanted2"."""
        name = wanted
        while not self._take(name):
            self._counts[wanted] += 1
            name = f"{wanted}{self._counts[wanted] + 1}"
        return name

    def like_blender(self, wanted: str) -> str:
        """Return `wanted`, or if that is taken, a name such as "wanted.001"."""
        name, stem = wanted, _NUMBER.sub("", wanted)
        while not self._take(name):
            self._counts[f"{stem}."] += 1
            name = f"{stem}.{self._counts[f'{stem}.']:03}"
        return name

    def _take(self, name: str) -> bool:
        is_free = (in_godot := _FORBIDDEN.sub("_", name)) not in self._taken
        self._taken.add(in_godot)
        return is_free


def keep_names(gltf: Gltf, tree: NodeTree, scene: EngineScene, earlier: NameList) -> None:
    """Rename the nodes, put each item in its earlier folder, and store the new list of names."""
    namer, records = _Namer(earlier.names()), _item_records(tree, scene)
    folders, folder_nodes = _name_folders(tree, earlier, namer)
    now = list(records.values())
    if earlier.is_from_nodes:
        now = [_record_of_node(tree.nodes[index], scene.scale) for index in records]
    found = recognise([item.record for item in earlier.items], now)
    olds = {index: earlier.items[found[n]] for n, index in enumerate(records) if n in found}
    given = {index: tree.nodes[index]["name"] for index in records}
    for index, name in given.items():
        tree.nodes[index]["name"] = (
            olds[index].record.name if index in olds else namer.like_blender(name)
        )

    def folder_node(name: str) -> int | None:
        if name not in folder_nodes:
            folder_nodes[name] = tree.add({"name": name}, folder_node(folders[name][0]))
        return folder_nodes[name]

    def put_in(folder: str, index: int) -> None:
        # A folder has no transform, so this does not move the node in space.
        if tree.parent(index) != (parent := folder_node(folder)):
            tree.detach(index)
            tree.attach(index, parent)

    folder_names = {index: name for name, index in folder_nodes.items()}
    for index in tree.folders.values():
        put_in(folders[folder_names[index]][0], index)
    bones = {index for skin in gltf.items("skins") for index in skin["joints"]}
    items = []
    for index, record in records.items():
        old, name = olds.get(index), tree.nodes[index]["name"]
        if (folder := folder_names.get(tree.parent(index))) is not None:
            folder = old.folder if old and old.folder is not None else folder
            put_in(folder, index)
        nodes = [
            tree.nodes[each] for each in _parts(tree.nodes, index, records) if each not in bones
        ]
        parts = [_record_of_part(node, given[index], scene.scale) for node in nodes]
        parts = _name_parts(parts, old.parts if old else [], given[index], name, namer)
        for node, part in zip(nodes, parts, strict=False):
            node["name"] = part.name
        items.append(_Item(replace(record, name=name), folder, parts))
    gone = (earlier.items[n] for n in sorted({*range(len(earlier.items))} - {*found.values()}))
    items += [item._replace(record=replace(item.record, is_aside=True)) for item in gone]
    gltf.json.setdefault("extras", {})[_KEY] = {
        "items": [[_row(i.record), i.folder, list(map(_row, i.parts))] for i in items],
        "folders": folders,
    }
    _rename_animations(gltf, tree, scene)


def _item_records(tree: NodeTree, scene: EngineScene) -> dict[int, ObjectRecord]:
    """Return the record of each item, by its node's index."""
    merged = {name for body in scene.bodies for name in body.drawn[1:]}
    sources = {index: (name, "") for name, index in tree.of_object.items() if name not in merged}
    sources |= {index: (body.source, part) for index, (body, part) in tree.of_body.items()}
    folders, records = {None, *tree.folders.values()}, {}
    tops = {index for folder in folders for index in tree.children(folder)} - folders
    for index in sorted(tree.attached()):
        name, part = sources.get(index, ("", ""))
        if source := scene.sources.get(name):
            state = source.record.state._replace(label=name + part)
            if index in tree.of_body and state.role != USERS_OWN:
                # A body is the same body whether it is made from drawn faces or from tool faces.
                state = state._replace(role=Role(Part.MESH, name=part))
            records[index] = ObjectRecord(state, source.record.line)
        elif index in sources or index in tops:
            label = tree.nodes[index]["name"]
            pairs = (("classname", label),)
            records[index] = ObjectRecord(state_of(USERS_OWN, pairs, (0, 0, 0), label=label), 0)
    return records


def _name_folders(
    tree: NodeTree, earlier: NameList, namer: _Namer
) -> tuple[dict[str, tuple[str, str]], dict[str, int | None]]:
    """Name the folders. Returns the new `NameList.folders`, and each name's node."""
    folders = dict(earlier.folders)
    by_key = {key: name for name, (_, key) in folders.items()}
    nodes: dict[str, int | None] = {_ROOT: None}
    for folder, index in tree.folders.items():
        node, key = tree.nodes[index], path_to_text(tuple(each for each, _ in folder))
        outer = tree.parent(index)
        name = by_key.get(key)
        if name is None or name in nodes:
            is_unclaimed = node["name"] in folders and not folders[node["name"]][1]
            name = node["name"] if is_unclaimed else namer.like_godot(node["name"])
        parent = _ROOT if outer is None else tree.nodes[outer]["name"]
        folders[name] = folders.get(name, (parent,))[0], key
        node["name"], nodes[name] = name, index
    return folders, nodes


def _parts(nodes: list[Json], index: int, items: Mapping[int, object]) -> Iterator[int]:
    for child in nodes[index].get("children", ()):
        if child not in items:
            yield child
            yield from _parts(nodes, child, items)


def _record_of_part(node: Json, item_name: str, scale: float) -> ObjectRecord:
    """Describe a part by its name without its item's, and by its place."""
    label = node["name"].removeprefix(item_name)
    if "translation" in node:
        # The name of a brush's shape has the brush's number, which changes as the map is edited.
        label = node.get("extras", {}).get("map_collision") or re.sub(r"\d", "", label)
    state = state_of(Role(Part.BRUSH, name=str(label)), None, _place_of(node, scale))
    return ObjectRecord(state, 0, name=node["name"])


def _name_parts(
    parts: list[ObjectRecord], olds: list[ObjectRecord], given: str, name: str, namer: _Namer
) -> list[ObjectRecord]:
    """Name the parts of an item that was renamed from `given` to `name`. Appends the lost parts."""
    parts = [replace(part, line=number) for number, part in enumerate(parts, 1)]
    is_same = [each.state for each in parts] == [each.state for each in olds]
    found = {n: n for n in range(len(olds))} if is_same or not olds else recognise(olds, parts)
    named = []
    for number, part in enumerate(parts):
        wanted = name + part.name[len(given) :] if part.name.startswith(given) else part.name
        new_name = olds[found[number]].name if number in found else namer.like_godot(wanted)
        named.append(replace(part, name=new_name))
    lost = sorted(set(range(len(olds))) - set(found.values()))
    return named + [replace(olds[number], is_aside=True) for number in lost]


def _rename_animations(gltf: Gltf, tree: NodeTree, scene: EngineScene) -> None:
    """Start the name of each mover's animation with the name that its node has now."""
    for animation in gltf.items("animations"):
        index = animation["channels"][0]["target"].get("node")
        if index in tree.of_body and tree.of_body[index][0].travel:
            ending = animation["name"].rpartition(" ")[2]
            animation["name"] = f"{tree.nodes[index]['name']} {ending}"


def _place_of(node: Json, scale: float) -> tuple[float, float, float]:
    x, y, z = (round(value / scale, 2) for value in node.get("translation", (0, 0, 0)))
    return x, y, z


def _row(record: ObjectRecord) -> list[Any]:
    return [record.name, record.line, record.is_aside, *record.state[:6]]


def _record_of_row(row: Any) -> ObjectRecord:
    name, line, is_aside, (part, faces, role_name), pairs, (x, y, z), reach, points, label = row
    role = Role(Part(part), Faces(faces), role_name)
    pairs = None if pairs is None else tuple((key, value) for key, value in pairs)
    state = state_of(role, pairs, (x, y, z), reach, points, label)
    return ObjectRecord(state, line, name=name, is_aside=is_aside)


def earlier_names(output: Path, scale: float) -> tuple[NameList, list[str]]:
    """Read the names from the file that an export will replace. Also returns notes for the user."""
    try:
        earlier = Gltf(output.read_bytes()).json
        stored = earlier.get("extras", {}).get(_KEY)
        return _stored_names(stored) if stored else _names_of_nodes(earlier, scale), []
    except FileNotFoundError:
        return NameList(), []
    except (struct.error, ValueError, LookupError, TypeError, AttributeError):
        return NameList(), ["the earlier file could not be read, so its nodes' names are not kept"]


def _stored_names(stored: Json) -> NameList:
    items = [
        _Item(_record_of_row(row), folder, list(map(_record_of_row, parts)))
        for row, folder, parts in stored["items"]
    ]
    return NameList(items, {name: (up, key) for name, (up, key) in stored["folders"].items()})


def _names_of_nodes(earlier: Json, scale: float) -> NameList:
    """List the names that Godot gave to the nodes of a .glb that has no list of them."""
    nodes, found = earlier.get("nodes", []), NameList(is_from_nodes=True)
    if not any("brushwork" in node.get("extras", ()) for node in nodes):
        return NameList()  # The file was not exported for Godot.
    namer = _Namer(iter(()))
    names = [namer.like_godot(node.get("name", "Node")) for node in nodes]
    pending = [(index, _ROOT) for index in earlier["scenes"][0].get("nodes", ())]
    for index, folder in pending:
        node = nodes[index]
        if _is_folder(node):
            found.folders[names[index]] = folder, ""
            pending += [(child, names[index]) for child in node.get("children", ())]
            continue
        record = replace(_record_of_node(node, scale), name=without_commands(names[index]))
        found.items.append(_Item(record, folder, []))
    return found


def _is_folder(node: Json) -> bool:
    extras = node.get("extras", {})
    is_container = trenchbroom.container_id(extras.get) and "map_collision" not in extras
    is_bare = node.keys() <= {"name", "children", "extras"}
    return is_bare and bool(is_container or (not extras and "children" in node))


def _record_of_node(node: Json, scale: float) -> ObjectRecord:
    """Describe an item by its node alone, to compare it with a .glb that has no list of names."""
    extras, place = node.get("extras", {}), _place_of(node, scale)
    if ALL_PAIRS not in extras:
        pairs = (("classname", node["name"]),)
        return ObjectRecord(state_of(USERS_OWN, pairs, place, label=node["name"]), 0)
    kind = f"{extras.get('map_collision')} {LIGHTS in node.get('extensions', ())}"
    keys = tuple((key, value) for key, value in json.loads(extras[ALL_PAIRS]))
    return ObjectRecord(state_of(Role(Part.EMPTY, name=kind), keys, place), 0)
