"""What a building holds besides its walls. Only the simulator reads these: a pilot has to find out for itself."""

from pydantic import Field

from coverdrone.core.settings import Settings, Share


class WorldSettings(Settings):
    """The defaults are the flight rules: bright walls, and nothing that moves."""

    dark_share: Share = Field(default=0, description="of the plan's 1 m tiles")
    glass_share: Share = Field(default=0, description="of the 1 m panes of its thin, straight walls")
    people_per_m2: float = Field(default=0, ge=0, le=0.5, description="of coverable floor; the count is rounded up")
    person_radius_m: float = Field(default=0.25, ge=0.05, le=0.3)
    person_speed_mps: float = Field(default=0.8, ge=0, le=3)
