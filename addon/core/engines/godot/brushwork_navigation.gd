@tool
extends RefCounted
## Bakes a level's navigation mesh, and keeps only the floors that a player can reach.
##
## Godot's baker also finds floors on roofs and inside thick walls. Each connected set of floors is
## an island here. An island stays if a player starts on it, or can jump or drop to it.

const Entities := preload("brushwork_entities.gd")

# The player's size and abilities, and the baker's cell, in map units.
const RADIUS := 16.0
const HEIGHT := 56.0
const STEP := 18.0
const JUMP_HEIGHT := 44.0
const JUMP_LENGTHS: Array[float] = [24, 40, 72, 128, 192]
const MAX_DROP := 2048.0
const CELL := Vector2(8, 2)
const MAX_CELLS := 4_000_000.0
# Polygons are looked up in columns this many cells wide. Jumps along an edge are as far apart.
const COLUMN_CELLS := 8
const MAX_COLUMNS := 128

var _unit: float
var _column: float
var _removable := {}  # The entities that some `killtarget` names, as keys.
var _mesh := NavigationMesh.new()
var _vertices: PackedVector3Array
var _walls := TriangleMesh.new()
var _islands: Array[int] = []  # Each polygon's island, as the index of one of its polygons.
var _borders := {}  # By island, its outer edges, each as two points.
var _columns := {}  # By column, the indices of the polygons that cross it.


## `entities` is the exporter's description of each entity, by its node. `unit` is one map unit.
func bake(level: Node3D, entities: Dictionary, unit: float) -> NavigationMesh:
	_unit = unit
	_note_removable(entities)
	var source := _static_geometry(level, false)
	if not source.has_data():
		return null
	var size := source.get_bounds().size
	_mesh.cell_size = maxf(CELL.x * unit, sqrt(size.x * size.z / MAX_CELLS))
	_column = maxf(COLUMN_CELLS * _mesh.cell_size, maxf(size.x, size.z) / MAX_COLUMNS)
	_mesh.cell_height = CELL.y * unit
	_mesh.agent_radius = _setting("agent_radius", RADIUS * unit, _mesh.cell_size)
	_mesh.agent_height = _setting("agent_height", HEIGHT * unit, _mesh.cell_height)
	_mesh.agent_max_climb = _setting("agent_max_climb", STEP * unit, _mesh.cell_height)
	_mesh.agent_max_slope = 46
	_mesh.edge_max_error = 1
	_mesh.detail_sample_distance = maxf(6, 0.11 / _mesh.cell_size)
	_mesh.detail_sample_max_error = 4
	_mesh.filter_walkable_low_height_spans = true
	NavigationServer3D.bake_from_source_geometry_data(_mesh, source)
	_vertices = _mesh.get_vertices()
	_find_islands()
	# The sky is no floor, but a player cannot jump through it.
	source.merge(_static_geometry(level, true))
	_keep(_reached(level, entities, source))
	# Godot warns unless a mesh has the cells of the navigation map that it is added to.
	_mesh.cell_size = ProjectSettings.get_setting("navigation/3d/default_cell_size")
	_mesh.cell_height = ProjectSettings.get_setting("navigation/3d/default_cell_height")
	return _mesh


func _note_removable(entities: Dictionary) -> void:
	var names := {}
	for entity in entities.values():
		for kill in entity.get("logic", {}).get("kills", []):
			names[kill[0]] = true
	for node in entities:
		if entities[node].get("logic", {}).get("name") in names:
			_removable[node] = true


func _setting(name: String, usual: float, cell: float) -> float:
	return snappedf(ProjectSettings.get_setting("brushwork/" + name, usual), cell)


## Collects the sky's shapes, or else the others that stay in place, so a door leaves its doorway open.
## Lava is an obstacle.
func _static_geometry(level: Node, is_sky: bool) -> NavigationMeshSourceGeometryData3D:
	var copies := StaticBody3D.new()
	var lava: Array[CollisionShape3D] = []
	for shape: CollisionShape3D in level.find_children("*", "CollisionShape3D"):
		var kind = shape.get_meta("extras", {}).get("map_collision")
		if shape.disabled or (kind == "sky") != is_sky or shape.get_parent() in _removable:
			continue
		if shape.get_parent().get_class() == "StaticBody3D":
			var copy := CollisionShape3D.new()
			copy.shape = shape.shape
			copy.transform = Entities.placement(shape)
			copies.add_child(copy)
		elif kind == "lava":
			lava.append(shape)
	# Godot reads shapes only from nodes that are in the scene tree, which the level is not.
	var source := NavigationMeshSourceGeometryData3D.new()
	Engine.get_main_loop().root.add_child(copies)
	_mesh.geometry_parsed_geometry_type = NavigationMesh.PARSED_GEOMETRY_STATIC_COLLIDERS
	NavigationServer3D.parse_source_geometry_data(_mesh, source, copies)
	copies.free()
	for shape in lava:
		var lines: Array = shape.shape.get_debug_mesh().surface_get_arrays(0)
		var points := Array(Entities.placement(shape) * lines[Mesh.ARRAY_VERTEX])
		var heights := points.map(func(point): return point.y)
		var hull := Geometry2D.convex_hull(points.map(func(point): return Vector2(point.x, point.z)))
		var outline := Array(hull).map(func(point): return Vector3(point.x, 0, point.y))
		var bottom: float = heights.min() - STEP * _unit
		source.add_projected_obstruction(outline, bottom, heights.max() - bottom - _unit, false)
	return source


func _find_islands() -> void:
	var edges := {}  # The polygon of each edge that only one polygon has so far.
	for index in _mesh.get_polygon_count():
		_islands.append(index)
		var polygon := _mesh.get_polygon(index)
		var box := AABB(_vertices[polygon[0]], Vector3.ZERO)
		for corner in polygon.size():
			var edge := Vector2i(polygon[corner - 1], polygon[corner])
			var reverse := Vector2i(edge.y, edge.x)
			box = box.expand(_vertices[edge.y])
			if edges.has(reverse):
				_islands[_island_of(edges[reverse])] = _island_of(index)
				edges.erase(reverse)
			else:
				edges[edge] = index
		var low := _column_of(box.grow(2 * RADIUS * _unit).position)
		var high := _column_of(box.grow(2 * RADIUS * _unit).end)
		for x in range(low.x, high.x + 1):
			for z in range(low.y, high.y + 1):
				_columns.get_or_add(Vector2i(x, z), []).append(index)
	for edge in edges:
		var ends := [_vertices[edge.x], _vertices[edge.y]]
		_borders.get_or_add(_island_of(edges[edge]), []).append(ends)


func _island_of(polygon: int) -> int:
	while _islands[polygon] != polygon:
		_islands[polygon] = _islands[_islands[polygon]]
		polygon = _islands[polygon]
	return polygon


func _column_of(point: Vector3) -> Vector2i:
	return Vector2i((Vector2(point.x, point.z) / _column).floor())


## Returns the islands that a player can reach, as a dictionary's keys.
func _reached(
	level: Node, entities: Dictionary, source: NavigationMeshSourceGeometryData3D
) -> Dictionary:
	var coordinates := source.get_vertices()
	var faces := PackedVector3Array()
	for n in source.get_indices():
		faces.append(Vector3(coordinates[3 * n], coordinates[3 * n + 1], coordinates[3 * n + 2]))
	_walls.create_from_faces(faces)
	var pending := _starts(level, entities)
	var reached := {}
	while pending:
		var island: int = pending.pop_back()
		if island >= 0 and not reached.has(island):
			reached[island] = true
			for edge in _borders.get(island, []):
				pending.append_array(_landings(edge[0], edge[1]))
	return reached


## Returns the islands under the entities that stand on a floor, and around the ends of each ride.
func _starts(level: Node, entities: Dictionary) -> Array:
	var points := entities.keys().filter(func(node): return entities[node].is_point)
	var destinations := []
	for entity in entities.values():
		if "teleport" in entity.classname and entity.has("logic"):
			destinations += entity.logic.targets.map(func(target): return target[0])
	var standing := points.filter(
		func(node):
			var is_destination: bool = entities[node].get("logic", {}).get("name") in destinations
			return entities[node].stands or is_destination or node is CharacterBody3D
	)
	var starts := []
	for candidates in [standing + level.find_children("Player View*"), points]:
		if not starts.any(func(island): return island >= 0):
			starts = candidates.map(func(node): return _island_under(Entities.placement(node).origin))
	if _islands and not starts.any(func(island): return island >= 0):
		starts = [_lowest_large_island()]
	var animations := level.get_node_or_null("AnimationPlayer") as AnimationPlayer
	for title in animations.get_animation_list() if animations else PackedStringArray():
		var animation := animations.get_animation(title)
		if animation.get_track_count() and animation.track_get_type(0) == Animation.TYPE_POSITION_3D:
			var node := level.get_node_or_null(animation.track_get_path(0))
			if entities.get(node, {}).get("is_ridden"):
				starts.append_array(_beside_ride(node, animation))
	return starts


## Guesses the ground floor of a level that has no point entities.
func _lowest_large_island() -> int:
	var boxes := {}
	for island in _borders:
		boxes[island] = AABB(_borders[island][0][0], Vector3.ZERO)
		for edge in _borders[island]:
			boxes[island] = boxes[island].expand(edge[1])
	var area := func(island): return boxes[island].size.x * boxes[island].size.z
	var largest: float = boxes.keys().map(area).max()
	var large := boxes.keys().filter(func(island): return area.call(island) > largest / 4)
	large.sort_custom(func(a, b): return boxes[a].position.y < boxes[b].position.y)
	return large[0] if large else -1


## Returns the islands that a rider can step onto from a lift or a train, at its ends.
func _beside_ride(node: Node, animation: Animation) -> Array:
	var found := []
	for shape in node.find_children("*", "CollisionShape3D", false):
		for time in [0, animation.length]:
			var pose: Transform3D = node.transform
			pose.origin = animation.position_track_interpolate(0, time)
			pose = Entities.placement(node.get_parent()) * pose * shape.transform
			var box: AABB = (pose * shape.shape.get_debug_mesh().get_aabb()).grow(-_unit)
			var top := [2, 6, 7, 3].map(box.get_endpoint)
			for corner in top.size():
				found.append_array(_landings(top[corner - 1], top[corner]))
	return found


## Returns the islands on which a player lands who steps or jumps off an edge.
func _landings(start: Vector3, end: Vector3) -> Array:
	var outward := Vector3.UP.cross(end - start).normalized()
	var count := ceili(start.distance_to(end) / _column)
	var found := []
	for number in count:
		var from := start.lerp(end, (number + 0.5) / count)
		for height in [STEP, JUMP_HEIGHT]:
			var feet: Vector3 = from + Vector3.UP * height * _unit
			var head := feet + Vector3.UP * (HEIGHT - STEP) * _unit
			if _cast(from + Vector3.UP * _unit, head):
				break
			for length in JUMP_LENGTHS:
				var leap := outward * length * _unit
				if _cast(feet, feet + leap) or _cast(head, head + leap):
					break
				found.append(_island_under(feet + leap))
	return found


func _cast(from: Vector3, to: Vector3) -> Dictionary:
	return _walls.intersect_segment(from, to)


## Returns the island on the floor below a point, or -1. The mesh ends short of walls and ledges, so
## a polygon counts if it is near and in sight.
func _island_under(point: Vector3) -> int:
	var hit := _cast(point + Vector3.UP * _unit, point + Vector3.DOWN * MAX_DROP * _unit)
	var best := -1
	var least := 2 * RADIUS * _unit
	for index in _columns.get(_column_of(point), []) if hit else []:
		var nearest := _nearest_on(_mesh.get_polygon(index), hit.position)
		var gap: Vector3 = nearest - hit.position
		if gap.length() < least and absf(gap.y) <= STEP * _unit:
			var lift := Vector3.UP * STEP * _unit
			if not _cast(hit.position + lift, nearest + lift):
				best = _island_of(index)
				least = gap.length()
	return best


func _nearest_on(triangle: PackedInt32Array, point: Vector3) -> Vector3:
	var corners := Array(triangle).map(func(index): return _vertices[index])
	var above := point + Vector3.UP * HEIGHT * _unit
	var best = Geometry3D.ray_intersects_triangle(
		above, Vector3.DOWN, corners[0], corners[1], corners[2]
	)
	for corner in 3 if best == null else 0:
		var near := Geometry3D.get_closest_point_to_segment(point, corners[corner - 1], corners[corner])
		if best == null or point.distance_to(near) < point.distance_to(best):
			best = near
	return best


func _keep(islands: Dictionary) -> void:
	var polygons := range(_islands.size()).filter(func(index): return _island_of(index) in islands)
	polygons = polygons.map(_mesh.get_polygon)
	var numbers := {}
	_mesh.clear()
	for polygon in polygons:
		_mesh.add_polygon(Array(polygon).map(func(old): return numbers.get_or_add(old, numbers.size())))
	_mesh.set_vertices(numbers.keys().map(func(old): return _vertices[old]))
