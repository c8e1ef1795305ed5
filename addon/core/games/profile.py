"""All that sets one family of games apart from the others."""

from dataclasses import dataclass, field

from .collision import CollisionRules
from .contents import ContentRules
from .entities import EntityRules
from .lights import LightRules
from .models import ModelRules
from .movers import Movers
from .signs import Sign
from .writing import WritingRules


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class GameProfile:
    label: str
    folders: tuple[str, ...]  # What its base game's folder is called.
    editor_names: str  # A pattern for what TrenchBroom's `// Game:` comment calls it.
    signs: tuple[Sign, ...]
    # What it calls the standard and the Valve dialect, if it has names of its own for them.
    dialect_names: tuple[str, str] | None = None

    entities: EntityRules
    contents: ContentRules
    lights: LightRules
    models: ModelRules = field(default_factory=ModelRules)
    movers: Movers
    writing: WritingRules
    collision: CollisionRules = field(default_factory=CollisionRules)
    eye_height: float  # Above a spawn's origin.

    # A texture's name is that of a shader first, and of an image only if there is none.
    has_shaders: bool = False
    # A sky's texture is two layers side by side, even where it is no WAD's.
    has_layered_skies: bool = False
    # An image with clear pixels is see-through. Otherwise a name, a flag or a shader has to say so.
    uses_image_alpha: bool = False
    # An image with no longer side than this was drawn pixel by pixel.
    pixel_art_size: int = 256
    # How many frames a second an animated texture shows. Shaders have rates of their own.
    frame_rate: float = 5.0
    # By how much a later component of a normal must be larger to choose the texture's axes.
    axis_lead: float = 0.0
    # An `origin` of 0 0 0 on a brush entity is its pivot. Hammer writes that where none was set.
    pivots_at_zero: bool = False
    # The compiler floods from an entity at 0 0 0 too, and does not take that for no origin.
    floods_from_zero: bool = False
    # How far it lifts an entity before it floods from it, since many stand right on the floor.
    flood_lift: float = 0.0
