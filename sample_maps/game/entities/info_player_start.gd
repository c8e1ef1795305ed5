extends CharacterBody3D
## The player. W, A, S and D walk, Space jumps, a click shoots, and Esc frees the mouse.

const SPEED := 7.0
const JUMP := 8.0
const GRAVITY := 25.0
const DAMAGE := 10


func _ready() -> void:
	$Camera.make_current()
	$Camera/Aim.add_exception(self)


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	elif event is InputEventMouseButton and event.pressed:
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
		shoot()
	elif event is InputEventMouseMotion and Input.mouse_mode == Input.MOUSE_MODE_CAPTURED:
		rotate_y(-event.relative.x / 400)
		$Camera.rotation.x = clampf($Camera.rotation.x - event.relative.y / 400, -1.5, 1.5)


func _physics_process(delta: float) -> void:
	var wish := Vector3(_held(KEY_D) - _held(KEY_A), 0, _held(KEY_S) - _held(KEY_W))
	var rise := JUMP if is_on_floor() and _held(KEY_SPACE) else velocity.y - GRAVITY * delta
	velocity = global_basis * wish.normalized() * SPEED + Vector3.UP * rise
	move_and_slide()


func shoot() -> void:
	create_tween().tween_property($Camera/Flash, "light_energy", 0.0, 0.2).from(4.0)
	var hit: Object = $Camera/Aim.get_collider()
	if hit and hit.has_method("hurt"):
		hit.hurt(DAMAGE, self)


func _held(key: Key) -> float:
	return float(Input.is_physical_key_pressed(key))
