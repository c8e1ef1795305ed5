extends SceneTree
## Prints what Godot has made of a level, as JSON: `godot -s probe.gd -- LEVEL SECONDS`.

const UNIT := 1.0 / 32

var _level: Node3D


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	_level = load(arguments[0]).instantiate()
	root.add_child(_level)
	for frame in 4:
		await physics_frame
	var nodes := _level.find_children("*")
	var found := {top = _level.get_child_count(), nodes = nodes.map(_describe)}
	var spawns := nodes.filter(func(node): return _is_spawn(_keys(node).get("classname", "")))
	found.floors = spawns.map(_floor_under)
	spawns.sort_custom(func(a, _b): return _keys(a).classname == "info_player_start")
	if spawns:
		found.walk = await _push_about(spawns[0], int(arguments[1]))
	print("FOUND ", JSON.stringify(found))
	quit()


func _keys(node: Node) -> Dictionary:
	return node.get_meta("extras", {})


func _is_spawn(classname: String) -> bool:
	return classname in ["info_player_start", "info_player_deathmatch", "info_player_coop"]


func _list(vector: Vector3) -> Array:
	return [vector.x, vector.y, vector.z]


func _describe(node: Node) -> Dictionary:
	var found := {path = str(_level.get_path_to(node)), type = node.get_class(), keys = _keys(node)}
	if node is Light3D:
		found.merge({energy = node.light_energy, shadows = node.shadow_enabled})
	elif node is CollisionShape3D:
		found.shape = node.shape.get_class() if node.shape else ""
	elif node is MeshInstance3D:
		found.casts = node.cast_shadow != 0
	elif node is Path3D:
		found.points = node.curve.point_count
	elif node is AnimationPlayer:
		found.animations = {}
		for title in node.get_animation_list():
			var animation: Animation = node.get_animation(title)
			found.animations[title] = {loops = animation.loop_mode != 0, seconds = animation.length}
	if node is Node3D:
		found.forward = _list(-node.global_basis.z)
	return found


func _ray_down(start: Vector3) -> Dictionary:
	var query := PhysicsRayQueryParameters3D.create(start, start + Vector3.DOWN * 200)
	return _level.get_world_3d().direct_space_state.intersect_ray(query)


## Returns the distance down to the floor, or -1. In some games a spawn stands right on the floor.
func _floor_under(spawn: Node3D) -> float:
	var hit := _ray_down(spawn.global_position + Vector3.UP * UNIT)
	return absf(spawn.global_position.y - hit.position.y) if hit else -1.0


## A capsule runs and jumps at random. It has left the level if there is ever nothing below it.
func _push_about(spawn: Node3D, seconds: int) -> Dictionary:
	var body := CharacterBody3D.new()
	var shape := CollisionShape3D.new()
	shape.shape = CapsuleShape3D.new()
	shape.shape.radius = 15 * UNIT
	shape.shape.height = 54 * UNIT
	body.add_child(shape)
	root.add_child(body)
	body.global_position = spawn.global_position + Vector3.UP * 8 * UNIT
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var way := Vector3.ZERO
	var reached := AABB(body.global_position, Vector3.ZERO)
	var outside := 0
	for frame in seconds * Engine.physics_ticks_per_second:
		await physics_frame
		if frame % 60 == 30:
			way = Vector3.FORWARD.rotated(Vector3.UP, random.randf() * TAU) * 320 * UNIT
		var jumps := body.is_on_floor() and random.randf() < 0.05
		body.velocity = way + Vector3.UP * (270 * UNIT if jumps else body.velocity.y - 800 * UNIT / 60)
		body.move_and_slide()
		reached = reached.expand(body.global_position)
		# In a corner the capsule is right over the seam of two brushes, and Godot rounds hulls enough for a ray to slip in.
		var beside := body.global_position + Vector3(1, 0, 2) * UNIT
		outside += int(_ray_down(body.global_position).is_empty() and _ray_down(beside).is_empty())
	return {frames_outside = outside, reached = _list(reached.size)}
