@tool
extends EditorScenePostImport
## Adds to a level what glTF cannot express: its entities, light, sky, paths and navigation.
##
## Project settings under `brushwork/` change what it does. Brushwork's docs/godot.md lists them.

const OLDEST_GODOT := 0x040400
const OLDEST_WITH_NAVIGATION := 0x040500
# A model is lit by the one colour that was baked for it, and by the game's lights.
const MODEL_SHADER := """shader_type spatial;
render_mode diffuse_lambert, specular_disabled, ambient_light_disabled, {cull};
uniform sampler2D albedo : source_color, hint_default_white, {filter};
uniform sampler2D glow : source_color, hint_default_black, {filter};
uniform vec4 colour : source_color;
uniform vec3 tint = vec3(1.0);
uniform float gain;
uniform float peak;
uniform float least;
void fragment() {
	vec3 light = gain * pow(tint, vec3(2.2));
	light *= 0.8 + 0.45 * dot(mat3(INV_VIEW_MATRIX) * NORMAL, vec3(0.2, 0.97, -0.1));
	light = max(min(light, peak), least);
	vec4 base = colour * texture(albedo, UV);
	ALBEDO = base.rgb;
	// The Compatibility renderer works in sRGB, not in linear colour.
	EMISSION = base.rgb * (OUTPUT_IS_SRGB ? pow(light, vec3(1.0 / 2.2)) : light);
	EMISSION += texture(glow, UV).rgb;
	{alpha}
}
"""
const SKY_SHADER := """shader_type spatial;
render_mode unshaded, fog_disabled;
uniform sampler2D panorama : source_color, filter_linear;
void fragment() {
	vec3 way = normalize(mat3(INV_VIEW_MATRIX) * VERTEX);
	vec2 place = vec2(atan(way.x, -way.z) / TAU, clamp(acos(way.y) / PI, 0.001, 0.999));
	ALBEDO = texture(panorama, place).rgb;
}
"""
# A triangle is an occluder if it is at least this large, in square map units.
const OCCLUDER_AREA := 1024.0

static var _retried := {}  # The files that are being imported a second time, as keys.

var _scene: Node
var _entities: RefCounted
var _material_files: Dictionary
var _image_folders := {}  # The files of each folder that has a texture's image.
var _sky: Texture2D
var _unit := 1.0
var _shaders := {}
var _materials := {}
var _light_maps := {}  # For each light map's texture: its material's hints, and its meshes.
var _occluders := PackedVector3Array()
var _tracks := {}


func _post_import(scene: Node) -> Object:
	if Engine.get_version_info().hex < OLDEST_GODOT:
		push_error("%s needs Godot 4.4 or newer." % get_source_file())
		return scene
	_scene = scene
	var environment: Node
	for node in scene.find_children("*"):
		if _hints(node).has("environment"):
			environment = node
			_unit = _hints(node).unit
	# The other scripts are loaded only now, because an older Godot could not parse them.
	_entities = _beside("brushwork_entities.gd").new()
	_entities.build(scene)
	_import_again_if(_entities.lacks_files)
	_material_files = _entities.list_files(_entities.chosen_folders("materials"), true)
	_visit(scene, {})
	_link_track_bodies()
	if environment:
		_add_environment(environment)
		_add_baked_light(environment)
		_add_occluders(environment)
		_add_play(environment)
	return scene


## In a fresh copy of a project, Godot may import a level before the models of its entities' scenes.
## The level is then imported once more, after them.
func _import_again_if(is_incomplete: bool) -> void:
	var file := get_source_file()
	var is_second_try := _retried.erase(file)
	if is_incomplete and is_second_try:
		push_warning("%s lacks some entities' scenes, whose models could not be imported." % file)
	elif is_incomplete:
		_retried[file] = true
		_import_after_the_others(file)


static func _import_after_the_others(file: String) -> void:
	var files := EditorInterface.get_resource_filesystem()
	var imported := PackedStringArray()
	while file not in imported:
		imported = await files.resources_reimported
	# The editor must first close its progress dialog. `--headless --import` has none, and would quit.
	if DisplayServer.get_name() != "headless":
		await files.get_tree().process_frame
	files.reimport_files([file])


## Loads one of the scripts that the export wrote beside this one. Returns null if it is gone.
func _beside(file: String) -> Script:
	var path: String = get_script().resource_path.get_base_dir().path_join(file)
	return load(path) if ResourceLoader.exists(path) else null


func _hints(owner: Object) -> Dictionary:
	var hints = owner.get_meta("extras", {}).get("brushwork")
	return hints if hints is Dictionary else {}


func _add(parent: Node, child: Node, name: String) -> void:
	child.name = name
	parent.add_child(child, true)
	child.owner = _scene


## Applies the settings (hints) that the exporter stored in the extras of a node and its
## descendants. `inherited` holds the hints of the node's ancestors.
func _visit(node: Node, inherited: Dictionary) -> void:
	var hints := _hints(node)
	inherited = inherited.merged(hints, true)
	inherited.moves = node is AnimatableBody3D or inherited.get("moves", false)
	if _entities.entities.has(node):
		inherited.is_scripted = node.get_script() != null
		inherited.is_world = _entities.entities[node].is_world
	for child in node.get_children():
		if child.owner == _scene:
			_visit(child, inherited)
	if node.scene_file_path and node != _scene:
		return
	for path in hints.get("paths", []):
		_add_path(node, path)
	hints.erase("paths")
	if node is MeshInstance3D and node.mesh:
		_adapt_mesh(node, inherited)
	elif node is Light3D and hints.has("energy"):
		_adapt_light(node, hints)
	elif node is AnimationPlayer:
		node.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_PHYSICS
		for title in node.get_animation_list():
			_adapt_animation(node.get_animation(title))


## Adds a Path3D that has the level's own axes and scale, so that its offsets are true distances.
func _add_path(parent: Node, spline: Dictionary) -> void:
	var path := Path3D.new()
	path.curve = Curve3D.new()
	for p in spline.points + (spline.points.slice(0, 1) if spline.closed else []):
		path.curve.add_point(_vector(p), _vector(p.slice(3)), _vector(p.slice(6)))
	_bank(path.curve, spline)
	path.transform = _entities.placement(parent).affine_inverse().translated_local(_vector(spline.origin))
	_add(parent, path, "Path")
	if spline.has("ribbon"):
		var ribbon: Dictionary = spline.ribbon
		ribbon.rungs = PackedFloat64Array(ribbon.rungs)
		ribbon.box = AABB(_vector(ribbon.box[0]), _vector(ribbon.box[1]))
		path.set_meta("ribbon", ribbon)
		_tracks[ribbon.name] = path


## Sets each point's tilt. Godot measures it from an up vector that drifts as a curve climbs and bends.
func _bank(curve: Curve3D, spline: Dictionary) -> void:
	var tilts := [0.0]
	for index in curve.point_count:
		var offset: float = spline.distances[index] / spline.distances[-1] * curve.get_baked_length()
		var axes := curve.sample_baked_with_rotation(offset).basis
		var up := _vector(spline.ups[index])
		tilts.append(tilts[-1] + angle_difference(tilts[-1], atan2(up.dot(axes.x), up.dot(axes.y))))
	for index in curve.point_count:
		curve.set_point_tilt(index, tilts[index + 1])


func _vector(numbers: Array) -> Vector3:
	return Vector3(numbers[0], numbers[1], numbers[2])


## Gives each of a track's collision bodies the path to the track's Path3D.
func _link_track_bodies() -> void:
	for body in _scene.find_children("*", "CollisionObject3D"):
		var path = _tracks.get(body.get_meta("extras", {}).get("map_track"))
		if path:
			body.set_meta("track", body.get_path_to(path))


func _adapt_animation(animation: Animation) -> void:
	for track in animation.get_track_count():
		var node := _scene.get_node_or_null(animation.track_get_path(track))
		if not node:
			continue
		# Godot loops any animation whose name starts with "loop" or "cycle", even a door's.
		if _hints(node).has("plays_once") and animation.track_get_key_count(track) > 1:
			animation.loop_mode = Animation.LOOP_NONE
		# With `sync_to_physics`, setting a body's rotation takes back its new position, and a body
		# ignores its parent's movement.
		var bodies := node.find_children("*", "AnimatableBody3D")
		if node is AnimatableBody3D and animation.track_get_type(track) != Animation.TYPE_POSITION_3D:
			bodies.append(node)
		for body in bodies:
			body.sync_to_physics = false


func _adapt_light(light: Light3D, hints: Dictionary) -> void:
	light.light_energy = hints.energy
	light.light_negative = hints.darkens
	light.light_bake_mode = Light3D.BAKE_STATIC
	light.shadow_enabled = hints.shadows
	if light is DirectionalLight3D:
		light.directional_shadow_max_distance = 4096 * _unit
		light.sky_mode = DirectionalLight3D.SKY_MODE_LIGHT_ONLY
	else:
		light.set_param(Light3D.PARAM_ATTENUATION, hints.decay)
		light.distance_fade_enabled = true
		light.distance_fade_begin = 8192 * _unit
		light.distance_fade_shadow = 2048 * _unit


func _adapt_mesh(node: MeshInstance3D, hints: Dictionary) -> void:
	var casts: bool = hints.get("casts_shadows", true)
	if hints.has("lightmap_size"):
		node.mesh.lightmap_size_hint = Vector2i(hints.lightmap_size[0], hints.lightmap_size[1])
	if hints.moves:
		node.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	for surface in node.mesh.get_surface_count():
		var material := node.mesh.surface_get_material(surface) as BaseMaterial3D
		if not material:
			continue
		var kind := _hints(material)
		var own := _project_material(material)
		if kind.has("sky"):
			casts = false
			node.gi_mode = GeometryInstance3D.GI_MODE_DISABLED
		elif hints.get("is_world") and _is_opaque(own if own else material):
			_collect_occluders(node.mesh.surface_get_arrays(surface), _entities.placement(node))
		if not kind.has("matte"):
			node.set_surface_override_material(surface, own)
			continue
		# A model that a script may move is lit by the probes, as the game's own objects are.
		var tint: Array = [] if own or hints.get("is_scripted") else hints.get("tint", [])
		var key := [material, tint]
		if not _materials.has(key):
			_materials[key] = _adapt_material(material, kind, tint)
		node.set_surface_override_material(surface, own if own else _materials[key])
		var has_uv2: int = node.mesh.surface_get_format(surface) & Mesh.ARRAY_FORMAT_TEX_UV2
		if kind.has("baked") and material.ao_texture and has_uv2:
			_light_maps.get_or_add(material.ao_texture, [kind, {}])[1][node] = true
	node.cast_shadow = (
		GeometryInstance3D.SHADOW_CASTING_SETTING_DOUBLE_SIDED
		if casts
		else GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	)


## Returns the project's own material for a texture, or null if it has none.
func _project_material(material: BaseMaterial3D) -> Material:
	var texture = material.get_meta("extras", {}).get("map_texture")
	if not texture is String:
		return null
	# A file's name cannot have the * that starts the name of a liquid in Quake.
	var name: String = texture.replace("\\", "/").trim_prefix("textures/").replace("*", "")
	var own = _entities.load_named(_material_files, name, [".tres", ".res", ".material"])
	var image: String = _hints(material).get("image", "")
	if image and not own is Material:
		var folder := image.get_base_dir()
		if not _image_folders.has(folder):
			_image_folders[folder] = _entities.list_files([folder], false)
		own = _entities.load_named(_image_folders[folder], image.get_file().get_basename(), [".tres"])
	return own if own is Material else null


func _is_opaque(material: Material) -> bool:
	if material is BaseMaterial3D:
		return not (material.transparency or material.blend_mode or material.refraction_enabled)
	var code: String = material.shader.code if material.get("shader") else "ALPHA"
	return not ["ALPHA", "discard", "blend_add", "#include"].any(func(word): return word in code)


func _collect_occluders(arrays: Array, place: Transform3D) -> void:
	var points: PackedVector3Array = place * arrays[Mesh.ARRAY_VERTEX]
	var indices: PackedInt32Array = arrays[Mesh.ARRAY_INDEX]
	for first in range(0, indices.size(), 3):
		var a := points[indices[first]]
		var b := points[indices[first + 1]]
		var c := points[indices[first + 2]]
		if (b - a).cross(c - a).length() / 2 >= OCCLUDER_AREA * _unit * _unit:
			_occluders.append_array([a, b, c])


## Returns a material to replace `material`, or adjusts it in place and returns null.
func _adapt_material(material: BaseMaterial3D, hints: Dictionary, tint: Array) -> Material:
	if hints.has("sky") and material.ao_texture:
		_sky = material.ao_texture
		return _shaded(SKY_SHADER, {panorama = _sky})
	if hints.has("baked") and tint and not material.ao_texture:
		var code := MODEL_SHADER.format({
			cull = "cull_disabled" if material.cull_mode else "cull_back",
			filter = "filter_%s_mipmap" % ("linear" if material.texture_filter % 2 else "nearest"),
			alpha = _alpha_code(material),
		})
		return _shaded(code, hints.merged({
			albedo = material.albedo_texture,
			colour = material.albedo_color,
			glow = material.emission_texture,
			tint = Vector3(tint[0], tint[1], tint[2]),
		}))
	if hints.has("baked"):
		return _for_light_map(material, hints.least)
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	if hints.matte:
		material.metallic_specular = 0
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS:
		material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	if hints.adds:
		material.blend_mode = BaseMaterial3D.BLEND_MODE_ADD
		material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	return null


## Returns a copy of an unlit material that takes light. `least` is how much it glows by itself.
func _for_light_map(unlit: BaseMaterial3D, least: float) -> Material:
	# A copy of a material that is still unshaded would lack its emission and its normal map.
	unlit.shading_mode = BaseMaterial3D.SHADING_MODE_PER_PIXEL
	var material: BaseMaterial3D = unlit.duplicate()
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	material.vertex_color_use_as_albedo = false
	material.ao_enabled = false
	material.ao_texture = null
	material.metallic = 0
	material.metallic_specular = 0
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS:
		material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	if least > 0:
		material.emission_enabled = true
		material.emission_operator = BaseMaterial3D.EMISSION_OP_MULTIPLY
		material.emission_texture = material.albedo_texture
		material.emission = Color(least, least, least).linear_to_srgb()
		var rest := maxf(1 - least, 0)
		material.albedo_color *= Color(rest, rest, rest).linear_to_srgb()
	return material


func _alpha_code(material: BaseMaterial3D) -> String:
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		return "if (base.a < %f) discard;" % material.alpha_scissor_threshold
	return "ALPHA = base.a;" if material.transparency else ""


func _shaded(code: String, parameters: Dictionary) -> ShaderMaterial:
	if not _shaders.has(code):
		_shaders[code] = Shader.new()
		_shaders[code].code = code
	var material := ShaderMaterial.new()
	material.shader = _shaders[code]
	for name in parameters:
		material.set_shader_parameter(name, parameters[name])
	return material


func _add_environment(parent: Node) -> void:
	var world := WorldEnvironment.new()
	world.environment = Environment.new()
	world.environment.ambient_light_source = Environment.AMBIENT_SOURCE_DISABLED
	world.environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	world.environment.background_mode = Environment.BG_SKY if _sky else Environment.BG_COLOR
	if _sky:
		world.environment.sky = Sky.new()
		world.environment.sky.sky_material = PanoramaSkyMaterial.new()
		world.environment.sky.sky_material.panorama = _sky
	_add(parent, world, "WorldEnvironment")


func _add_baked_light(parent: Node) -> void:
	var probes = _hints(parent).get("probes")
	_hints(parent).erase("probes")
	if not (probes and _light_maps):
		return
	var light: Node = _beside("brushwork_light.gd").new()
	_add(parent, light, "BakedLight")
	for texture in _light_maps:
		for mesh in _light_maps[texture][1]:
			light.meshes[light.get_path_to(mesh)] = light.light_maps.size()
		var hints: Dictionary = _light_maps[texture][0]
		light.add_light_map(texture.get_image(), hints.gain, hints.peak)
	light.set_probes(probes)


func _add_occluders(parent: Node) -> void:
	if _occluders and ProjectSettings.get_setting("brushwork/occluders", true):
		var node := OccluderInstance3D.new()
		node.occluder = ArrayOccluder3D.new()
		node.occluder.set_arrays(_occluders, range(_occluders.size()))
		_add(parent, node, "Occluders")


## Adds the navigation mesh, the level's logic, and a player for running the level by itself.
func _add_play(parent: Node) -> void:
	var navigates: bool = ProjectSettings.get_setting("brushwork/navigation", true)
	if navigates and Engine.get_version_info().hex < OLDEST_WITH_NAVIGATION:
		push_warning("%s needs Godot 4.5 or newer to get a navigation mesh." % get_source_file())
	elif navigates:
		var baker: RefCounted = _beside("brushwork_navigation.gd").new()
		var region := NavigationRegion3D.new()
		region.navigation_mesh = baker.bake(_scene, _entities.entities, _unit)
		_add(parent, region, "Navigation")
		region.unique_name_in_owner = true
	for name in ["Logic", "Walk"]:
		var script := _beside("brushwork_%s.gd" % name.to_lower())
		if script and ProjectSettings.get_setting("brushwork/" + name.to_lower(), true):
			var node := Node3D.new()
			node.set_script(script)
			node.set_meta("unit", _unit)
			_add(parent, node, name)
			node.unique_name_in_owner = name == "Logic"
