@tool
extends RefCounted
## Gives a level's entities the project's scenes and scripts, their keys, and collision layers.
##
## A class's name is only ever looked up in a listing of the chosen folders. No path is made of it.

const KEY_TYPES := {
	"text": TYPE_STRING,
	"integer": TYPE_INT,
	"float": TYPE_FLOAT,
	"boolean": TYPE_BOOL,
	"vector": TYPE_VECTOR3,
	"colour": TYPE_COLOR,
}
const ALL_LAYERS := 0xFFFFFFFF

## What the exporter says of each entity, by its node.
var entities := {}
## True if a class's scene or script uses a model that Godot has not imported yet.
var lacks_files := false

var _level: Node
var _ready_files := {}
var _files := list_files(chosen_folders("entities"), false)


## Returns the folders that a project setting names.
static func chosen_folders(setting: String) -> Array:
	var chosen = ProjectSettings.get_setting("brushwork/" + setting, "res://" + setting)
	return Array([chosen] if chosen is String else chosen)


## Returns the files in some folders, by their relative paths in lower case. If two folders have the
## same file, the first wins.
static func list_files(folders: Array, is_recursive: bool) -> Dictionary:
	var pending := folders.map(func(top): return [top, ""])
	var files := {}
	while pending:
		var next: Array = pending.pop_front()
		if DirAccess.dir_exists_absolute(next[0]):
			for file in DirAccess.get_files_at(next[0]):
				files.get_or_add((next[1] + file).to_lower(), next[0].path_join(file))
			for inner in DirAccess.get_directories_at(next[0]) if is_recursive else []:
				pending.append([next[0].path_join(inner), next[1] + inner + "/"])
	return files


## Loads the first of `files` that is `name` with one of the suffixes, or returns null.
func load_named(files: Dictionary, name: String, suffixes: Array) -> Resource:
	for suffix in suffixes:
		var path: String = files.get(name.to_lower() + suffix, "")
		if path and _is_ready(path):
			return load(path)
		lacks_files = lacks_files or path != ""
	return null


## Tells whether Godot has imported a file and all that it depends on.
func _is_ready(path: String) -> bool:
	if not _ready_files.has(path):
		_ready_files[path] = true
		var settings := ConfigFile.new()
		if path.get_extension().to_lower() in ["glb", "gltf", "fbx", "blend", "dae"]:
			settings.load(path + ".import")
			_ready_files[path] = FileAccess.file_exists(settings.get_value("remap", "path", ""))
		elif path.get_extension() in ["tscn", "scn"]:
			for needed in ResourceLoader.get_dependencies(path):
				_ready_files[path] = _is_ready(needed.rsplit("::")[-1]) and _ready_files[path]
	return _ready_files[path]


## Returns a node's transform in the level. `global_transform` works only in the scene tree.
static func placement(node: Node) -> Transform3D:
	if node is not Node3D or not node.get_parent():
		return Transform3D.IDENTITY
	return placement(node.get_parent()) * node.transform


func build(level: Node) -> void:
	_level = level
	var found := {}
	var models := {}
	for node in level.find_children("*"):
		var hints := _hints(node)
		if hints.has("model_of"):
			models[node] = hints.model_of
			hints.erase("model_of")
		if hints.has("entity"):
			found[node] = hints.entity
			hints.erase("entity")
	for model in models:
		if _scene_of(models[model]):
			_remove_model(model)
			if not model.get_child_count():
				model.free()
	for placeholder in found:
		var entity: Dictionary = found[placeholder]
		var node := _with_scene_and_script(placeholder, entity)
		if entity.is_unlit_lamp and not (node.get_script() or node.scene_file_path):
			node.free()
			continue
		_set_keys(node, entity.keys)
		if entity.has("logic"):
			if node.get_script() or node.scene_file_path:
				entity.logic.behaviour = ""
			entity.logic.merge({is_point = entity.is_point, built_at = node.get("transform")})
			node.set_meta("logic", entity.logic)
		entities[node] = entity
	for node in level.find_children("*"):
		if node.owner == level and node is CollisionObject3D:
			_set_layers(node)
		_hints(node).erase("is_parented")
		if node.owner == level and _extras(node).get("brushwork") is Dictionary and not _hints(node):
			_extras(node).erase("brushwork")


func _extras(node: Node) -> Dictionary:
	return node.get_meta("extras", {})


func _hints(node: Node) -> Dictionary:
	var hints = _extras(node).get("brushwork")
	return hints if hints is Dictionary else {}


func _scene_of(classname: String) -> PackedScene:
	var scene := load_named(_files, classname, [".tscn", ".scn"]) as PackedScene
	return scene if scene and scene.can_instantiate() else null


## Returns the entity's node, which is a new one if the class's scene or script needs that.
func _with_scene_and_script(node: Node3D, entity: Dictionary) -> Node:
	var result: Node = node
	var scene := _scene_of(entity.classname) if entity.is_point else null
	if scene:
		result = scene.instantiate(PackedScene.GEN_EDIT_STATE_INSTANCE)
		_remove_model(node)
		_replace(node, result)
	var script := load_named(_files, entity.classname, [".gd", ".cs"]) as Script
	if not script or result.get_script():
		return result
	var type := script.get_instance_base_type()
	if not result.is_class(type):
		var is_node := ClassDB.is_parent_class(type, "Node") and ClassDB.can_instantiate(type)
		if result.scene_file_path or not is_node:
			push_warning("%s cannot be the script of %s." % [script.resource_path, result.name])
			return result
		result = ClassDB.instantiate(type)
		_replace(node, result)
	result.set_script(script)
	return result


## Removes the model that stood for an entity in Blender, but not the objects parented to it.
func _remove_model(node: Node) -> void:
	for child in node.get_children():
		if not _hints(child).has("is_parented"):
			_remove_model(child)
			if not child.get_child_count():
				child.free()


func _replace(old: Node3D, new: Node) -> void:
	if new is Node3D:
		new.transform = old.transform.scaled_local(new.scale)
	new.name = old.name
	new.set_meta("extras", _extras(old))
	# `replace_by` gives the new node the old one's scene, and hands the old one's children over.
	old.scene_file_path = new.scene_file_path
	old.replace_by(new)
	old.free()


func _set_keys(node: Node, keys: Dictionary) -> void:
	var typed := {}
	for name in keys:
		typed[name] = _value(keys[name], KEY_TYPES[keys[name][0]])
	node.set_meta("keys", typed)
	var script := node.get_script() as Script
	for property in script.get_script_property_list() if script else []:
		var key = keys.get(property.name.to_lower())
		if not property.usage & PROPERTY_USAGE_STORAGE:
			continue
		if property.name == "func_godot_properties":
			node.set(property.name, _like(node.get(property.name), typed))
		elif key:
			var type: int = property.type if property.type else KEY_TYPES[key[0]]
			var value = _value(key, type)
			if value == null and property.hint == PROPERTY_HINT_ENUM:
				value = _enum_value(key[1], property.hint_string)
			if value != null:
				node.set(property.name, value)
			elif key[1]:
				var words := [node.name, property.name, key[1].left(60), type_string(type)]
				push_warning('In %s, "%s" is "%s", which does not fit a variable of type %s.' % words)


## Returns a copy of `keys` that has the types of `variable`, if that is a typed dictionary.
func _like(variable: Variant, keys: Dictionary) -> Dictionary:
	var copy: Dictionary = variable.duplicate() if variable is Dictionary else {}
	copy.assign(keys)
	return copy


## Finds a word among an enum's members, which Godot lists as "Calm:0,Very Mad:1".
func _enum_value(word: String, members: String) -> Variant:
	var list := members.split(",")
	for index in list.size():
		var parts := list[index].split(":")
		if parts[0].to_snake_case() == word.to_snake_case():
			return int(parts[1]) if parts.size() > 1 else index
	return null


## Converts a key, given as its type, its text and its numbers. Returns null if it does not fit.
## A key never becomes an object, so it cannot load anything.
func _value(key: Array, type: int) -> Variant:
	var numbers: Array = key[2]
	match type:
		TYPE_STRING, TYPE_STRING_NAME, TYPE_NODE_PATH:
			return type_convert(key[1], type)
		TYPE_BOOL, TYPE_INT, TYPE_FLOAT when numbers:
			return type_convert(numbers[0], type)
		TYPE_VECTOR2, TYPE_VECTOR2I when numbers.size() >= 2:
			return type_convert(Vector2(numbers[0], numbers[1]), type)
		TYPE_VECTOR3, TYPE_VECTOR3I when numbers.size() >= 3:
			return type_convert(Vector3(numbers[0], numbers[1], numbers[2]), type)
		TYPE_COLOR when numbers.size() >= 3:
			var full := 255.0 if key[0] != "colour" and numbers.slice(0, 3).max() > 1 else 1.0
			return Color(numbers[0] / full, numbers[1] / full, numbers[2] / full)
	return null


func _set_layers(body: CollisionObject3D) -> void:
	var kind := str(_extras(body).get("map_collision", ""))
	kind = "trigger" if body is Area3D and kind == "solid" else kind
	var names: Array[String] = [entities.get(body, {}).get("classname", ""), kind]
	if body is Area3D and not body.scene_file_path:
		body.collision_mask = ALL_LAYERS  # It notices a player on any layer.
	body.collision_layer = _layers("layers", names, body.collision_layer)
	body.collision_mask = _layers("masks", names, body.collision_mask)
	var clips := body.get_children().filter(
		func(child): return child is CollisionShape3D and _extras(child).get("map_collision") == "clip"
	)
	var clip_layers := _layers("layers", ["clip"], body.collision_layer)
	if not (clips and body is StaticBody3D) or clip_layers == body.collision_layer:
		return
	# Layers belong to a whole body, so the clip brushes need a body of their own.
	var clip: StaticBody3D = ClassDB.instantiate(body.get_class())
	clip.name = "%s clip" % body.name
	clip.collision_layer = clip_layers
	clip.set_meta("extras", _extras(body).merged({"map_collision": "clip", "brushwork": {}}, true))
	if clip is AnimatableBody3D:
		clip.sync_to_physics = false  # It would not follow its parent.
	body.add_child(clip, true)
	clip.owner = _level
	for shape in clips:
		shape.owner = null
		shape.reparent(clip, false)
		shape.owner = _level


## Reads a setting such as `brushwork/layers/water`, for the first of `names` that has one.
## Its value is a layer's number, or a list of them. Returns the layers as bits.
func _layers(group: String, names: Array[String], usual: int) -> int:
	for name in names:
		var numbers = ProjectSettings.get_setting("brushwork/%s/%s" % [group, name])
		if numbers != null:
			var bits := 0
			for number in [numbers] if numbers is int else numbers:
				bits |= (1 << int(number)) >> 1
			return bits
	return usual
