"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from coverdrone.api.job_scoring import JobOptions
from coverdrone.api.options import RulesName, TrialOptions

Flag = Annotated[bool, Parameter(show_default=False)]
Repeatable = Annotated[tuple[str, ...], Parameter(show_default=False)]

Rules = Annotated[RulesName | None, Parameter(help="By default lab, unless a recipe names its own.")]
Effects = Annotated[
    str | None,
    Parameter(help="Only these effects of the field rules, with commas: gyro, flow, age, tilt, dark, glass or people."),
]
DroneFile = Annotated[
    Path | None, Parameter(help="In flight: crazyflie, camera, lidar, or a TOML file that describes the drone.")
]
FaultName = Annotated[str | None, Parameter(help="KIND:WHERE, such as frozen:tof2. In flight also drift or harsh.")]
WholeMission = Annotated[
    Flag, Parameter(help="In flight: fly on past 95%, until the landing. The field rules always do.")
]
Changes = Annotated[Repeatable, Parameter(name="--set", help="Change one setting, as key=value. Repeatable.")]
Parts = Annotated[Repeatable, Parameter(help="A Python file of your own parts, which is run. Repeatable.")]
Json = Annotated[Flag, Parameter(name="--json", help="Print JSON and nothing else.")]
Resolution = Annotated[float | None, Parameter(help="Metres per pixel of a bare image.")]
Drawing = Annotated[
    Flag, Parameter(help="The image is an architect's or estate agent's plan. A PDF or a DXF always is.")
]
Scale = Annotated[
    str | None,
    Parameter(
        help="Of a drawing: the building's width=12.4 or height=8, X1,Y1,X2,Y2=4.2 between two pixels, or 1:100."
    ),
]
Start = Annotated[str | None, Parameter(help="X,Y in the map's own frame: fly the region that holds this point.")]
Marks = Annotated[
    Repeatable,
    Parameter(
        name="--mark",
        help="Where a drone of a job takes off, as X,Y,HEADING in metres and degrees. Repeatable.",
        allow_leading_hyphen=True,
    ),
]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]
Steps = Annotated[
    int | None,
    Parameter(help="Train for this many decisions. 0 gives the untrained policy.", validator=validators.Number(gte=0)),
]
Seconds = Annotated[float | None, Parameter(help="Train for this long instead.", validator=validators.Number(gt=0))]
Jobs = Annotated[JobOptions, Parameter(name="*")]
Trial = Annotated[TrialOptions, Parameter(name="*")]


def settings_of(changes: Changes) -> dict[str, Any]:
    from coverdrone.core.settings import parse_changes

    return parse_changes(changes)


def supply(parts: Parts) -> None:
    if parts:  # and else spare the import
        from coverdrone.parts import files

        files.supply(parts)
