"""The reload's decisions that need no Blender: which object is which, and whose change wins."""
