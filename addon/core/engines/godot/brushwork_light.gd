@tool
extends Node3D
## Lights a baked level with a LightmapGI, and the game's own objects with that LightmapGI's probes.
##
## The LightmapGI is made as the level loads, and is not saved. Godot keeps its data only in the
## renderer, so an import with `--headless` would lose it.

@export_storage var light_maps: Array[Image] = []
## The index in `light_maps` for each mesh that has one, by its path from this node.
@export_storage var meshes := {}
@export_storage var probes := {}


func _enter_tree() -> void:
	get_tree().node_added.connect(_light_by_probes, CONNECT_REFERENCE_COUNTED)
	for node in get_viewport().find_children("*", "GeometryInstance3D", true, false):
		_light_by_probes(node)


func _exit_tree() -> void:
	get_tree().node_added.disconnect(_light_by_probes)


func _ready() -> void:
	for index in light_maps.size():
		var texture := Texture2DArray.new()
		texture.create_from_images([light_maps[index]])
		var data := LightmapGIData.new()
		data.lightmap_textures = [texture]
		data.probe_data = probes
		for path in meshes:
			if meshes[path] == index and has_node(path):
				data.add_user(NodePath("../%s" % path), Rect2(0, 0, 1, 1), 0, -1)
		var lightmap := LightmapGI.new()
		lightmap.light_data = data
		add_child(lightmap)


## Adds a light map of 8-bit values. Its light is `gain` at a value of 1, and at most `peak`.
func add_light_map(values: Image, gain: float, peak: float) -> void:
	var table := PackedFloat32Array()
	for value in 256:
		table.append(minf(gain * pow(value / 255.0, 2.2), peak))
	values = values.duplicate()
	values.clear_mipmaps()
	values.convert(Image.FORMAT_RGB8)
	var light := PackedFloat32Array()
	for value in values.get_data():
		light.append(table[value])
	var size := values.get_size()
	var image := Image.create_from_data(size.x, size.y, false, Image.FORMAT_RGBF, light.to_byte_array())
	image.convert(Image.FORMAT_RGBE9995)
	light_maps.append(image)


## Takes the probes as the export packs them. Each has the first four of Godot's nine harmonics.
func set_probes(packed: Dictionary) -> void:
	var places := _unpacked(packed.points).to_float32_array()
	var numbers := _unpacked(packed.harmonics).to_float32_array()
	var points := PackedVector3Array()
	var harmonics := PackedColorArray()
	for first in range(0, places.size(), 3):
		points.append(Vector3(places[first], places[first + 1], places[first + 2]))
		for n in range(4 * first, 4 * first + 12, 3):
			harmonics.append(Color(numbers[n], numbers[n + 1], numbers[n + 2]))
		harmonics.append_array([Color(), Color(), Color(), Color(), Color()])
	var box: Array = packed.bounds
	probes = {
		"bounds": AABB(Vector3(box[0], box[1], box[2]), Vector3(box[3], box[4], box[5])),
		"points": points,
		"sh": harmonics,
		"tetrahedra": _unpacked(packed.tetrahedra).to_int32_array(),
		"bsp": _unpacked(packed.bsp).to_int32_array(),
		"interior": false,
		"baked_exposure": 1.0,
	}


func _unpacked(text: String) -> PackedByteArray:
	return Marshalls.base64_to_raw(text).decompress_dynamic(-1, FileAccess.COMPRESSION_DEFLATE)


## Godot's probes light only a mesh whose GI mode is Dynamic, but a new mesh's mode is Static. So
## this tells the renderer to treat such a mesh as Dynamic. A mesh with a light map ignores that.
static func _light_by_probes(node: Node) -> void:
	if node is GeometryInstance3D and node.gi_mode == GeometryInstance3D.GI_MODE_STATIC:
		RenderingServer.instance_geometry_set_flag(
			node.get_instance(), RenderingServer.INSTANCE_FLAG_USE_DYNAMIC_GI, true
		)
