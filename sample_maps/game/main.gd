extends Node3D
## Shows what happens in the level.

var score := 0


func _ready() -> void:
	add_to_group("game")
	%Logic.fired.connect(func(_source, target, _activator): $Status.text = "Fired: " + target)


func add_score(value: int) -> void:
	score += value
	$Status.text = "Score: %d" % score
