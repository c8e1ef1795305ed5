"""The stages that turn brushes and patches into faces and meshes."""
