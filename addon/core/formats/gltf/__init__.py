"""Binary glTF, as far as a file that Blender wrote has to be changed."""
