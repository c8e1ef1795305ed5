extends Node3D
## Lets you walk around when the level is run as the main scene, and has no player of its own.
##
## W, A, S and D walk, the mouse looks, Space rises, and Esc frees the mouse.
## Touch any door to open it, even one that the level keeps locked.

# The player's movement and size, in map units and seconds.
const SPEED := 320.0
const RISE := 270.0
const GRAVITY := 800.0
const STEP := 18.0
const EYE_HEIGHT := 46.0

var _unit: float
var _body := CharacterBody3D.new()
var _camera := Camera3D.new()
var _opened := {}

@onready var _logic := get_node_or_null("%Logic")


func _ready() -> void:
	if owner != get_tree().current_scene or get_tree().has_group("player"):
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
	_body.collision_mask = 0xFFFFFFFF
	_body.add_to_group("player")
	_body.add_child(shape)
	_body.add_child(_camera)
	add_child(_body)
	var start := owner.find_child("Player View*") as Node3D
	if start:
		_body.global_position = start.global_position
		_body.global_rotation.y = start.global_rotation.y
	_camera.near = 2 * _unit
	_camera.make_current()
	Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
	await owner.ready
	preload("brushwork_tracks.gd").new(owner).start_rides()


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
		_open(_body.get_slide_collision(index).get_collider())


func _held(key: Key) -> float:
	return float(Input.is_physical_key_pressed(key))


## Lifts the player up a step, if that clears the obstacle ahead.
func _climb(motion: Vector3) -> void:
	var up := Vector3.UP * STEP * _unit
	var here := _body.global_transform
	if _body.is_on_floor() and _body.test_move(here, motion):
		if not _body.test_move(here, up) and not _body.test_move(here.translated(up), 3 * motion):
			_body.move_and_collide(up)
			_body.move_and_collide(motion)
			_body.move_and_collide(-up)


## Sets off a locked door or a waiting train, once. In a game, a monster or a key might do that.
func _open(mover: Object) -> void:
	var logic: Dictionary = mover.get_meta("logic", {}) if mover else {}
	if _logic and logic.get("behaviour") and not (logic.touch or logic.starts_on or _opened.has(mover)):
		_opened[mover] = true
		_logic.use(mover, _body)
