"""What a drone runs under each family of rules, and what its network is shown and may choose."""

from collections.abc import Callable
from typing import Any, NamedTuple

from coverdrone.core.actions import SWEEP
from coverdrone.core.numeric import Float32s
from coverdrone.core.rules import Rules
from coverdrone.onboard.flight import settings as flight
from coverdrone.onboard.flight.computer import FlightComputer
from coverdrone.onboard.flight.panes import untrained_panes
from coverdrone.onboard.flight.settings import FlightSettings
from coverdrone.onboard.flight.sweep_weights import UNTRAINED
from coverdrone.onboard.flight.velocity import FIRST_VELOCITY, GAUSSIAN_OUTPUTS
from coverdrone.onboard.lab import options as lab_options
from coverdrone.onboard.lab import settings as lab
from coverdrone.onboard.lab.computer import LabComputer
from coverdrone.onboard.lab.features import SWEEP_FEATURES, feature_sizes
from coverdrone.onboard.lab.foresight import untrained_weights
from coverdrone.onboard.lab.observation import layout
from coverdrone.onboard.lab.regions import REGION_FEATURES
from coverdrone.onboard.lab.settings import LabSettings

AnySettings = LabSettings | FlightSettings
AnyComputer = LabComputer | FlightComputer


class Fan(NamedTuple):
    """The choices that differ only in direction, and the block that gives each the same few features."""

    block: slice
    features: int
    directions: int
    first_choice: int


class Onboard(NamedTuple):
    """The onboard code of one family of rules. Each function takes its settings."""

    settings: type[AnySettings]
    computer: Callable[[Any, int], AnyComputer]
    versions: dict[str, int]
    blocks: Callable[[Any], dict[str, slice]]
    choices: Callable[[Any], list[int]]
    fan: Callable[[Any], Fan]
    search_weights: Callable[[Any], dict[str, Float32s]]  # untrained. There are none where the search learns nothing


def _lab_blocks(settings: LabSettings) -> dict[str, slice]:
    blocks = {}
    for name, block in layout(settings).items():
        start = block.start
        for part, size in (feature_sizes(settings.lab) if name == "features" else {name: block.stop - start}).items():
            blocks[part] = slice(start, start + size)
            start += size
    return blocks


def _lab_fan(settings: LabSettings) -> Fan:
    if settings.actions.regions:
        return Fan(layout(settings)["regions"], REGION_FEATURES, lab_options.REGIONS, 0)
    first, headings = layout(settings).get("features", slice(0, 0)).start, settings.lab.headings
    block = slice(first, first + SWEEP_FEATURES * headings)
    return Fan(block, SWEEP_FEATURES, headings, choices(settings).index(SWEEP))


def _lab_search_weights(settings: LabSettings) -> dict[str, Float32s]:
    return untrained_weights() if settings.lookahead.foresight else {}


def _flight_choices(settings: FlightSettings) -> list[int]:
    if is_continuous(settings):
        return [FIRST_VELOCITY] * GAUSSIAN_OUTPUTS
    return [*range(flight.COURSES + 1), *settings.own_options()]


def _flight_fan(settings: FlightSettings) -> Fan:
    features = len(flight.COURSE_FEATURES)
    return Fan(slice(0, features * flight.COURSES), features, flight.COURSES, 0)


def _flight_search_weights(settings: FlightSettings) -> dict[str, Float32s]:
    return {"sweeps": UNTRAINED.copy()} | untrained_panes() if settings.beam_width else {}


ONBOARD = {
    "lab": Onboard(
        LabSettings, LabComputer, lab.VERSIONS, _lab_blocks, lab_options.choices, _lab_fan, _lab_search_weights
    ),
    "flight": Onboard(
        FlightSettings,
        FlightComputer,
        flight.VERSIONS,
        FlightSettings.blocks,
        _flight_choices,
        _flight_fan,
        _flight_search_weights,
    ),
}
VERSIONS = {family: onboard.versions for family, onboard in ONBOARD.items()}


def parse_settings(rules: str, config: dict[str, Any], source: str) -> AnySettings:
    """The part of a run's config that a drone flies with."""
    kind = ONBOARD[Rules.named(rules).family].settings
    return kind.parse({key: value for key, value in config.items() if key in kind.model_fields}, source)


def build_computer(settings: AnySettings, drones: int) -> AnyComputer:
    return ONBOARD[settings.rules].computer(settings, drones)


def is_continuous(settings: AnySettings) -> bool:
    """Whether a policy picks a velocity, and not one of a list of options."""
    return isinstance(settings, FlightSettings) and settings.control != "course"


def channel_blocks(settings: AnySettings) -> dict[str, slice]:
    """Where each input, and each group of features, lies in the observation."""
    return ONBOARD[settings.rules].blocks(settings)


def choices(settings: AnySettings) -> list[int]:
    """The option behind each of a network's outputs."""
    return ONBOARD[settings.rules].choices(settings)


def shape_of(settings: AnySettings) -> tuple[int, int]:
    """How many numbers a network is given, and how many choices it has."""
    return max((block.stop for block in channel_blocks(settings).values()), default=0), len(choices(settings))


def untrained_search_weights(settings: AnySettings) -> dict[str, Float32s]:
    return ONBOARD[settings.rules].search_weights(settings)


def fan_of(settings: AnySettings) -> Fan:
    return ONBOARD[settings.rules].fan(settings)
