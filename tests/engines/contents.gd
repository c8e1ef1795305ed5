extends "playing.gd"
## Describes a level's nodes by their paths, with its navigation mesh and its occluders.


func _play() -> void:
	for node in level.find_children("*"):
		var row := {type = node.get_class(), scene = node.scene_file_path, variables = {}}
		row.merge({extras = node.get_meta("extras", {}), note = node.editor_description})
		row.script = node.get_script().resource_path if node.get_script() else ""
		row.keys = var_to_str(node.get_meta("keys", {}))
		for property in node.get_property_list():
			if property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE and not "brushwork" in row.script:
				row.variables[property.name] = var_to_str(node.get(property.name))
		if node is Node3D:
			row.place = place_of(node).map(roundi)
		if node is CollisionObject3D:
			row.layers = [node.collision_layer, node.collision_mask]
		elif node is MeshInstance3D:
			row.materials = range(node.mesh.get_surface_count()).map(_file_of_material.bind(node))
		elif node is NavigationRegion3D and node.navigation_mesh:
			row.points = Array(node.navigation_mesh.get_vertices()).map(in_map)
		elif node is OccluderInstance3D:
			row.points = Array(node.occluder.vertices).map(in_map)
		found[level.get_path_to(node)] = row


## Returns the file of a surface's material, or if it has none, that of its image.
func _file_of_material(surface: int, node: MeshInstance3D) -> String:
	var material := node.get_active_material(surface)
	if material and not material.resource_path.get_extension() == "tres":
		return material.albedo_texture.resource_path if material.get("albedo_texture") else ""
	return material.resource_path if material else ""
