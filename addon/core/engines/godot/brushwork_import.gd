@tool
extends EditorScenePostImport
## Adds to a level what glTF cannot express: shadows, falloff, baked light, the sky and paths.

const BAKED_SHADER := """shader_type spatial;
render_mode unshaded, {cull};
uniform sampler2D albedo : source_color, hint_default_white, {filter};
uniform sampler2D glow : source_color, hint_default_black, {filter};
uniform sampler2D light_map : hint_default_white, filter_linear, repeat_disable;
uniform vec4 colour : source_color;
uniform vec3 tint = vec3(1.0);
uniform float gain;
uniform float peak;
uniform float least;
uniform bool is_model;
void fragment() {
	vec3 light = gain * pow(tint * texture(light_map, UV2).rgb, vec3(2.2));
	if (is_model) {
		light *= 0.8 + 0.45 * dot(mat3(INV_VIEW_MATRIX) * NORMAL, vec3(0.2, 0.97, -0.1));
	}
	light = max(min(light, peak), least);
	vec4 base = colour * texture(albedo, UV);
	// The Compatibility renderer works in sRGB, not in linear colour.
	ALBEDO = base.rgb * (OUTPUT_IS_SRGB ? pow(light, vec3(1.0 / 2.2)) : light);
	ALBEDO += texture(glow, UV).rgb;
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

var _scene: Node
var _sky: Texture2D
var _unit := 1.0
var _shaders := {}
var _materials := {}
var _tracks := {}


func _post_import(scene: Node) -> Object:
	_scene = scene
	var environment: Node
	for node in scene.find_children("*"):
		if _hints(node).has("environment"):
			environment = node
			_unit = _hints(node).unit
	_visit(scene, {})
	_link_track_bodies()
	if environment:
		_add_environment(environment)
	return scene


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
	for child in node.get_children():
		_visit(child, inherited)
	for path in hints.get("paths", []):
		_add_path(node, path)
	hints.erase("paths")
	if node is MeshInstance3D:
		_adapt_mesh(node, inherited)
	elif node is Light3D and hints.has("energy"):
		_adapt_light(node, hints)
	elif node is AnimationPlayer:
		node.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_PHYSICS
		_free_turning_bodies(node)


## Adds a Path3D that has the level's own axes and scale, so that its offsets are true distances.
func _add_path(parent: Node, spline: Dictionary) -> void:
	var path := Path3D.new()
	path.curve = Curve3D.new()
	for p in spline.points + (spline.points.slice(0, 1) if spline.closed else []):
		path.curve.add_point(_vector(p), _vector(p.slice(3)), _vector(p.slice(6)))
	_bank(path.curve, spline)
	path.transform = _in_level(parent).affine_inverse().translated_local(_vector(spline.origin))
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


func _in_level(node: Node) -> Transform3D:
	return Transform3D.IDENTITY if node == _scene else _in_level(node.get_parent()) * node.transform


## Gives each of a track's collision bodies the path to the track's Path3D.
func _link_track_bodies() -> void:
	for body in _scene.find_children("*", "CollisionObject3D"):
		var path = _tracks.get(body.get_meta("extras", {}).get("map_track"))
		if path:
			body.set_meta("track", body.get_path_to(path))


## Lets an animation both move and turn a body. With `sync_to_physics`, setting a body's rotation
## takes back its new position, and a body ignores its parent's movement.
func _free_turning_bodies(player: AnimationPlayer) -> void:
	for title in player.get_animation_list():
		var animation := player.get_animation(title)
		for track in animation.get_track_count():
			var node := _scene.get_node_or_null(animation.track_get_path(track))
			if not node:
				continue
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
		if not material or not _hints(material).has("matte"):
			continue
		if _hints(material).has("sky"):
			casts = false
			node.gi_mode = GeometryInstance3D.GI_MODE_DISABLED
		var key := [material, hints.get("tint", [1, 1, 1])]
		if not _materials.has(key):
			_materials[key] = _adapt_material(material, _hints(material), key[1])
		node.set_surface_override_material(surface, _materials[key])
	node.cast_shadow = (
		GeometryInstance3D.SHADOW_CASTING_SETTING_DOUBLE_SIDED
		if casts
		else GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	)


## Returns a shader material to replace `material`, or adjusts it in place and returns null.
func _adapt_material(material: BaseMaterial3D, hints: Dictionary, tint: Array) -> Material:
	if hints.has("sky") and material.ao_texture:
		_sky = material.ao_texture
		return _shaded(SKY_SHADER, {panorama = _sky})
	if hints.has("baked"):
		var code := BAKED_SHADER.format({
			cull = "cull_disabled" if material.cull_mode else "cull_back",
			filter = "filter_%s_mipmap" % ("linear" if material.texture_filter % 2 else "nearest"),
			alpha = _alpha_code(material),
		})
		return _shaded(code, hints.merged({
			albedo = material.albedo_texture,
			colour = material.albedo_color,
			glow = material.emission_texture,
			light_map = material.ao_texture,
			is_model = not material.ao_texture,
			tint = Vector3(tint[0], tint[1], tint[2]),
		}))
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	if hints.matte:
		material.metallic_specular = 0
	if material.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS:
		material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	if hints.adds:
		material.blend_mode = BaseMaterial3D.BLEND_MODE_ADD
		material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	return null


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
	var walk: String = get_script().resource_path.get_base_dir().path_join("brushwork_walk.gd")
	if ResourceLoader.exists(walk):
		var walker := Node3D.new()
		walker.set_script(load(walk))
		walker.set_meta("unit", _unit)
		_add(parent, walker, "Walk")
