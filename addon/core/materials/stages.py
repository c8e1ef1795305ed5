"""Which of a shader's stages give a material's images. Of several paths, the first found counts."""

from ..formats.shaders.records import BlendMode, Shader, StageRole


def colour_paths(shader: Shader) -> list[str]:
    return [shader.base.image if shader.base else "", *shader.stand_ins]


def emission_paths(shader: Shader) -> list[str]:
    return [
        stage.image
        for stage in shader.stages
        if stage.role is StageRole.COLOUR
        and stage.blend is BlendMode.ADD
        and not (stage is shader.base or stage.is_conditional or stage.is_reflection)
    ]


def normal_paths(shader: Shader) -> list[str]:
    return [stage.image for stage in shader.stages if stage.role is StageRole.NORMALS][:1]


def specular_paths(shader: Shader) -> list[str]:
    return [stage.image for stage in shader.stages if stage.role is StageRole.SPECULAR][:1]
