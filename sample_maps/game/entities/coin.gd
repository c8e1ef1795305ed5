extends Area3D
## Adds its value to the score when the player touches it.

@export var value: int


func _ready() -> void:
	body_entered.connect(_collect)


func _process(delta: float) -> void:
	rotate_y(2 * delta)


func _collect(body: Node3D) -> void:
	if body.is_in_group("player"):
		get_tree().call_group("game", "add_score", value)
		queue_free()
