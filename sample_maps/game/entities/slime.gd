extends CharacterBody3D
## Chases the player. Each exported variable takes the map's key of the same name.

## The level fires the slime's `target` when this is emitted.
signal triggered(activator: Node)

@export var health: int
@export var speed: float
@export var tint: Color
@export var asleep: bool


func _ready() -> void:
	$Mesh.material_override = StandardMaterial3D.new()
	$Mesh.material_override.albedo_color = tint


func _physics_process(delta: float) -> void:
	var player := get_tree().get_first_node_in_group("player") as Node3D
	var heading := Vector3.ZERO
	if player and not asleep:
		$Agent.target_position = player.global_position
		heading = ($Agent.get_next_path_position() - global_position).slide(Vector3.UP).normalized()
	velocity = heading * speed + Vector3.UP * (velocity.y - 25 * delta)
	move_and_slide()


## The level calls this when the slime's name is fired.
func use(_activator: Node) -> void:
	asleep = false


func hurt(damage: int, attacker: Node) -> void:
	asleep = false
	health -= damage
	if health <= 0:
		triggered.emit(attacker)
		queue_free()
