extends SceneTree
## Asks a level's tracks the questions in asked.json, plays its rides, and prints what it finds.
## Vectors are in Blender's axes. The level is moved and turned, which must change no answer.

var _level: Node3D
var _tracks


func _initialize() -> void:
	_level = load(OS.get_cmdline_user_args()[0]).instantiate()
	_level.transform = Transform3D(Basis(Vector3.UP, 1), Vector3(30, 5, -70))
	root.add_child(_level)
	for frame in 4:
		await physics_frame
	var asked: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("asked.json"))
	var began := Time.get_ticks_usec()
	_tracks = load("res://brushwork_tracks.gd").new(_level)
	var found := {new_ms = (Time.get_ticks_usec() - began) / 1000.0}
	began = Time.get_ticks_usec()
	found.casts = asked.get("rays", []).map(_cast)
	found.casts_ms = (Time.get_ticks_usec() - began) / 1000.0
	found.bodies = asked.get("rays", []).map(_body_under)
	found.places = asked.get("places", []).map(_place)
	found.routes = asked.get("routes", []).map(_route)
	found.junctions = _tracks.junctions.map(func(j): return [_name(j.track), j.end, _name(j.onto), j.along])
	if asked.has("ride"):
		found.ride = await _ride(asked.ride)
	print("FOUND ", JSON.stringify(found))
	quit()


func _global(v: Array) -> Vector3:
	return _level.basis * Vector3(v[0], v[2], -v[1])


func _listed(v: Vector3) -> Array:
	v = v * _level.basis
	return [v.x, -v.z, v.y]


func _name(path: Path3D) -> Variant:
	return path.get_meta("ribbon").name if path else null


func _cast(ray: Array) -> Variant:
	var hit: Dictionary = _tracks.cast(_level.position + _global(ray[0]), _global(ray[1]))
	return [_name(hit.track), hit.along, hit.offset] + _listed(hit.point - _level.position) if hit else null


func _body_under(ray: Array) -> Variant:
	var start := _level.position + _global(ray[0])
	var query := PhysicsRayQueryParameters3D.create(start, start + 100 * _global(ray[1]))
	var hit := _level.get_world_3d().direct_space_state.intersect_ray(query)
	return _name(_tracks.track_of(hit.collider)) if hit else null


## Returns the origin, forward and up at a distance: by our script, and by Godot's PathFollow3D.
func _place(place: Array) -> Array:
	var follower := PathFollow3D.new()
	_tracks.paths[place[0]].add_child(follower)
	follower.progress = place[1]
	return [_tracks.transform_at(place[0], place[1]), follower.global_transform].map(
		func(t): return [_listed(t.origin - _level.position), _listed(-t.basis.z), _listed(t.basis.y)]
	)


func _route(ends: Array) -> Variant:
	var route: Dictionary = _tracks.route(_tracks.at(ends[0], ends[1]), _tracks.at(ends[2], ends[3]), ends[4])
	return route.legs.map(func(leg): return [_name(leg.track), leg.start, leg.end]) if route else null


## Plays an animation, and returns where the vehicles' bodies are after each second.
func _ride(asked: Dictionary) -> Dictionary:
	var player: AnimationPlayer = _level.get_node("AnimationPlayer")
	var found := {animations = player.get_animation_list(), seconds = []}
	_tracks.start_rides()
	found.loops = player.get_animation(asked.name).loop_mode != Animation.LOOP_NONE
	for second in int(asked.seconds):
		for frame in 60:
			await physics_frame
		var bodies: Array = asked.vehicles.map(func(name): return _level.find_child(name).get_rid())
		found.seconds.append(bodies.map(func(body): return _listed(
			PhysicsServer3D.body_get_state(body, PhysicsServer3D.BODY_STATE_TRANSFORM).origin - _level.position
		)))
	return found
