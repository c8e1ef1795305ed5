extends "playing.gd"
## Moves a white sphere and a green lamp through the example game, and notes the colours on screen.


func _play() -> void:
	var camera := Camera3D.new()
	var sphere := MeshInstance3D.new()
	var lamp := OmniLight3D.new()
	sphere.mesh = SphereMesh.new()
	lamp.light_color = Color.GREEN
	lamp.omni_range = 3
	for node in [camera, sphere, lamp]:
		root.add_child(node)
	camera.make_current()
	lamp.position = at(48, -150, 96)
	for room in [["hall", at(192, -64, 48)], ["yard", at(496, -64, 48)]]:
		sphere.position = room[1]
		camera.look_at_from_position(room[1] + Vector3(0, 0, 2), room[1])
		found[room[0]] = await _centre_colour()
	camera.look_at_from_position(at(192, -100, 96), at(192, -192, 96))
	found.wall = await _centre_colour()
	lamp.position = at(192, -150, 96)
	found.lit_wall = await _centre_colour()


func _centre_colour() -> Array:
	await wait(0.5)
	await RenderingServer.frame_post_draw
	var image := root.get_texture().get_image()
	var colour := image.get_pixelv(image.get_size() / 2)
	return [colour.r, colour.g, colour.b]
