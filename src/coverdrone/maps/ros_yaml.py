"""The YAML half of a ROS map."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.maps.plan import Frame

YAML_SUFFIXES = (".yaml", ".yml")
_REQUIRED = {
    "image": "map.pgm",
    "resolution": "0.05",
    "origin": "[0, 0, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}
_MODES = ("trinary", "scale", "raw")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class RosHeader:
    image: str
    resolution_m: float
    frame: Frame
    negate: bool
    occupied_thresh: float
    free_thresh: float
    mode: str


def read_header(path: Path) -> RosHeader:
    fields = _read_fields(path)
    for key, example in _REQUIRED.items():
        if not fields.get(key):
            raise InputError(f"'{key}' is missing; a ROS map needs a line such as '{key}: {example}'")
    if not isinstance(fields["image"], str):
        raise InputError("'image' must be one file name")
    resolution_m = _number("resolution", fields["resolution"])
    if resolution_m <= 0:
        raise InputError(f"'resolution' must be above 0 metres per pixel, not {resolution_m:g}")
    mode = str(fields.get("mode") or "trinary").lower()
    if mode not in _MODES:
        raise InputError(f"'mode' must be trinary, scale or raw, not {mode!r}")
    negate = _FLAGS.get(str(fields["negate"]).lower())
    return RosHeader(
        image=fields["image"].strip(),
        resolution_m=resolution_m,
        frame=_frame(fields["origin"]),
        negate=_number("negate", fields["negate"]) != 0 if negate is None else negate,
        occupied_thresh=_threshold("occupied_thresh", fields["occupied_thresh"]),
        free_thresh=_threshold("free_thresh", fields["free_thresh"]),
        mode=mode,
    )


def describes_a_map(path: Path) -> bool:
    """Tells a map, even a faulty one, from the other YAML files of a robot's folder."""
    try:
        return len(_read_fields(path).keys() & _REQUIRED.keys()) >= 2
    except InputError:
        with path.open("rb") as file:
            text = file.read(_MOST_BYTES)
        return sum(f"{key}:".encode() in text for key in _REQUIRED) >= 3


def _read_fields(path: Path) -> dict[str, Any]:
    """The map's keys with their values left as text, since PyYAML and ROS disagree on what a number is."""
    import yaml

    if path.stat().st_size > _MOST_BYTES:
        raise InputError("too large to be the YAML file of a ROS map")
    try:
        # PyYAML refuses tabs, which ROS takes, and the no-break spaces of text pasted from a web page.
        loader = yaml.BaseLoader(re.sub(rb"\t|\xc2\xa0", b" ", path.read_bytes()))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError("not a ROS map, which has lines such as 'image: map.pgm'")
        fields: dict[str, Any] = {}
        for key_node, value_node in root.value:
            key = str(key_node.value).lower()
            if key in _REQUIRED or key == "mode":
                value = loader.construct_object(value_node)
                if fields.setdefault(key, value) != value:
                    raise InputError(f"line {key_node.start_mark.line + 1} gives '{key}' a second value")
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise InputError(f"invalid YAML near line {mark.line + 1 if mark else 1}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError("not YAML text; save it as UTF-8") from None
    return fields


def _number(key: str, text: Any) -> float:
    try:
        value = float(text.replace("−", "-")) if isinstance(text, str) else math.nan
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        hint = "; write decimals with a point" if "," in text else ""
        raise InputError(f"'{key}' must be a number, not {text!r}{hint}")
    return value


def _threshold(key: str, text: Any) -> float:
    value = _number(key, text)
    if not 0 <= value <= 1:
        raise InputError(f"'{key}' must be between 0 and 1, not {value:g}")
    return value


def _frame(origin: Any) -> Frame:
    if not isinstance(origin, list) or len(origin) != 3:
        raise InputError(f"'origin' must be three numbers, [x, y, yaw], with decimal points, not {origin!r}")
    x_m, y_m, yaw = origin
    no_yaw = str(yaw).lower().lstrip("+-.").startswith("nan")  # map_saver writes -nan for a null rotation
    return Frame((_number("origin", x_m), _number("origin", y_m)), 0.0 if no_yaw else _number("origin", yaw))
