extends SceneTree
## Walks through the station's door and back up its steps, and prints where it got to.

var _body: CharacterBody3D


func _initialize() -> void:
	change_scene_to_file(OS.get_cmdline_user_args()[0])
	for frame in 4:
		await physics_frame
	_body = root.get_camera_3d().get_parent()
	var door: Node3D = current_scene.find_child("exit")
	var shut := door.global_position
	var key := InputEventKey.new()
	key.physical_keycode = KEY_W
	key.pressed = true
	Input.parse_input_event(key)
	await _walk_to(Vector3(480, 0, -192))
	var found := {door = shut.distance_to(door.global_position) * 32}
	found.lobby = await _walk_to(Vector3(700, 0, -192))
	await _walk_to(Vector3(300, 0, -150))
	found.gallery = await _walk_to(Vector3(-700, 0, -150))
	print("FOUND ", JSON.stringify(found))
	quit()


## Walks toward a goal that is given in map units.
func _walk_to(goal: Vector3) -> Array:
	for frame in 360:
		_body.look_at(Vector3(goal.x / 32, _body.global_position.y, goal.z / 32 + 0.001))
		await physics_frame
	var place := _body.global_position * 32
	return [place.x, place.y, place.z]
