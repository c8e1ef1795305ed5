extends SceneTree
## What the scripts that play a level share. Places are in map units, with Z up.
##
## Such a script implements `_play`, and what it puts in `found` is printed as JSON.

var found := {}
var level: Node
var player: CharacterBody3D


func _initialize() -> void:
	change_scene_to_file(OS.get_cmdline_user_args()[0])
	await wait(0.1)
	level = current_scene
	player = get_first_node_in_group("player")
	await _play()
	print("FOUND ", JSON.stringify(found))
	quit()


func _play() -> void:
	await physics_frame


func wait(seconds: float) -> void:
	for frame in roundi(seconds * 60):
		await physics_frame


func at(x: float, y: float, z: float) -> Vector3:
	return Vector3(x, z, -y) / 32


func in_map(point: Vector3) -> Array:
	return [point.x * 32, -point.z * 32, point.y * 32]


func place_of(node: Node3D) -> Array:
	return in_map(node.global_position)


## Holds W down and steers the player to a place, for at most five seconds.
func walk_to(x: float, y: float) -> void:
	_hold_w(true)
	for frame in 300:
		var goal := at(x, y, player.global_position.y * 32)
		if player.global_position.distance_to(goal) < 0.25:
			break
		player.look_at(goal)
		var before := player.global_position
		await physics_frame
		if player.global_position.distance_to(before) > 2:
			break  # The player was teleported.
	_hold_w(false)


func _hold_w(is_pressed: bool) -> void:
	var key := InputEventKey.new()
	key.physical_keycode = KEY_W
	key.pressed = is_pressed
	Input.parse_input_event(key)
	Input.flush_buffered_events()
