extends Node3D
## Runs the train, follows it with the camera, and says where a track is clicked.

@onready var tracks = load("res://brushwork_tracks.gd").new($Railway)
@onready var engine: Node3D = $Railway.find_child("Engine")


func _ready() -> void:
	tracks.start_rides()


func _process(_delta: float) -> void:
	$Camera.look_at_from_position(engine.global_position + Vector3(22, 18, 30), engine.global_position)


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseButton and event.pressed:
		var origin: Vector3 = $Camera.project_ray_origin(event.position)
		var hit: Dictionary = tracks.cast(origin, $Camera.project_ray_normal(event.position))
		$Marker.visible = not hit.is_empty()
		if hit:
			$Marker.global_position = hit.point
			$Label.text = "%s, at %.1f m" % [hit.name, hit.along]
