"""What a network is shown and may choose, under whichever rules its settings are for."""

from typing import Any, NamedTuple

from coverdrone.core.actions import SWEEP
from coverdrone.onboard.flight import settings as flight
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.lab import options as lab_options
from coverdrone.onboard.lab import settings as lab
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.features import SWEEP_FEATURES, feature_sizes
from coverdrone.onboard.lab.observation import layout
from coverdrone.onboard.lab.settings import LabSettings

AnySettings = LabSettings | FlightSettings
AnyComputer = LabComputer | FlightComputer
VERSIONS = {"lab": lab.VERSIONS, "flight": flight.VERSIONS}


class Fan(NamedTuple):
    """The choices that differ only in direction, and the block that gives each the same few features."""

    block: slice
    features: int
    directions: int
    first_choice: int


def parse_settings(rules: str, config: dict[str, Any], source: str) -> AnySettings:
    """The part of a run's config that a drone flies with."""
    kind = FlightSettings if rules == "flight" else LabSettings
    return kind.parse({key: value for key, value in config.items() if key in kind.model_fields}, source)


def build_computer(settings: AnySettings, drones: int) -> AnyComputer:
    return FlightComputer(settings, drones) if isinstance(settings, FlightSettings) else LabComputer(settings, drones)


def channel_blocks(settings: AnySettings) -> dict[str, slice]:
    """Where each input, and each group of features, lies in the observation."""
    if isinstance(settings, FlightSettings):
        return settings.blocks()
    blocks = {}
    for name, block in layout(settings).items():
        start = block.start
        for part, size in (feature_sizes(settings.lab) if name == "features" else {name: block.stop - start}).items():
            blocks[part], start = slice(start, start + size), start + size
    return blocks


def choices(settings: AnySettings) -> list[int]:
    """The option behind each of a network's outputs."""
    return list(range(flight.COURSES + 1)) if isinstance(settings, FlightSettings) else lab_options.choices(settings)


def shape_of(settings: AnySettings) -> tuple[int, int]:
    """How many numbers a network is given, and how many choices it has."""
    return max((block.stop for block in channel_blocks(settings).values()), default=0), len(choices(settings))


def fan_of(settings: AnySettings) -> Fan:
    if isinstance(settings, FlightSettings):
        features = len(flight.COURSE_FEATURES)
        return Fan(slice(0, features * flight.COURSES), features, flight.COURSES, 0)
    first, headings = layout(settings).get("features", slice(0, 0)).start, settings.lab.headings
    return Fan(
        slice(first, first + SWEEP_FEATURES * headings), SWEEP_FEATURES, headings, choices(settings).index(SWEEP)
    )
