"""Builds Blender's materials, with their node trees and images."""
