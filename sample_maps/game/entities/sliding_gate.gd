extends AnimatableBody3D
## A brush entity with a script of its own. It is an AnimatableBody3D because the script says so.

@export var slide: Vector3

@onready var _open := position + slide


func use(_activator: Node) -> void:
	var tween := create_tween().set_process_mode(Tween.TWEEN_PROCESS_PHYSICS)
	tween.tween_property(self, "position", _open, 1.0)
