extends Node3D
## Lets you walk around when the level is run as the main scene. Otherwise it does nothing.
##
## W, A, S and D walk, the mouse looks, Space rises, and Esc frees the mouse.
## Touch a door or a lift to move it.

# The player's movement and size, in map units and seconds.
const SPEED := 320.0
const RISE := 270.0
const GRAVITY := 800.0
const STEP := 18.0
const EYE_HEIGHT := 46.0

var _unit: float
var _body := CharacterBody3D.new()
var _camera := Camera3D.new()
var _moved := {}


func _ready() -> void:
	if owner != get_tree().current_scene:
		_body.free()
		_camera.free()
		queue_free()
		return
	_unit = get_meta("unit")
	var shape := CollisionShape3D.new()
	shape.shape = CapsuleShape3D.new()
	shape.shape.radius = 14 * _unit
	shape.shape.height = 54 * _unit
	shape.position.y = (28 - EYE_HEIGHT) * _unit
	_body.floor_snap_length = STEP * _unit
	_body.floor_max_angle = deg_to_rad(50)
	_body.add_child(shape)
	_body.add_child(_camera)
	add_child(_body)
	var start := owner.find_child("Player View*") as Node3D
	if start:
		_body.global_position = start.global_position
		_body.global_rotation.y = start.global_rotation.y
	_camera.near = 2 * _unit
	_camera.make_current()
	for area in owner.find_children("*", "Area3D"):
		if _keys(area).get("classname") == "trigger_teleport":
			area.body_entered.connect(_teleport.bind(_keys(area).get("target")))
	Input.mouse_mode = Input.MOUSE_MODE_CAPTURED


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	elif event is InputEventMouseButton:
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
	elif event is InputEventMouseMotion and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		_body.rotate_y(-event.relative.x / 400)
		_camera.rotation.x = clampf(_camera.rotation.x - event.relative.y / 400, -1.5, 1.5)


func _physics_process(delta: float) -> void:
	if is_queued_for_deletion():
		return
	var way := Vector3(_held(KEY_D) - _held(KEY_A), 0, _held(KEY_S) - _held(KEY_W))
	way = _body.global_basis * way.normalized() * SPEED * _unit
	var rise := RISE * _unit if _held(KEY_SPACE) else _body.velocity.y - GRAVITY * _unit * delta
	_climb(way * delta)
	_body.velocity = way + Vector3.UP * rise
	_body.move_and_slide()
	for index in _body.get_slide_collision_count():
		_move(_body.get_slide_collision(index).get_collider())


func _held(key: Key) -> float:
	return float(Input.is_physical_key_pressed(key))


func _keys(node: Node) -> Dictionary:
	return node.get_meta("extras", {})


## Lifts the player up a step, if that clears the obstacle ahead.
func _climb(motion: Vector3) -> void:
	var up := Vector3.UP * STEP * _unit
	var here := _body.global_transform
	if _body.is_on_floor() and _body.test_move(here, motion):
		if not _body.test_move(here, up) and not _body.test_move(here.translated(up), 3 * motion):
			_body.move_and_collide(up)
			_body.move_and_collide(motion)
			_body.move_and_collide(-up)


## Plays a mover's animation once. Each gets its own AnimationPlayer, so that several can move.
func _move(mover: Object) -> void:
	var all := owner.get_node_or_null("AnimationPlayer") as AnimationPlayer
	if not (all and mover is AnimatableBody3D) or _moved.has(mover):
		return
	_moved[mover] = true
	for title in all.get_animation_list():
		var animation := all.get_animation(title)
		if animation.get_track_count() and animation.track_get_path(0) == owner.get_path_to(mover):
			var player := all.duplicate()
			owner.add_child(player)
			player.play(title)


func _teleport(body: Node3D, target: Variant) -> void:
	for node in owner.find_children("*", "Node3D") if body == _body and target else []:
		if _keys(node).get("targetname") == target and not node is CollisionObject3D:
			_body.global_position = node.global_position + Vector3.UP * EYE_HEIGHT * _unit
			_body.global_rotation.y = node.global_rotation.y
