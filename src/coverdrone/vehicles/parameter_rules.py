"""What a firmware's parameters must be for a flight, as a table of rules by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from coverdrone.vehicles.vehicle import Check, check

Values = Mapping[str, float]


class Rule(NamedTuple):
    accepts: Callable[[float], bool]
    advice: str


def set_to(best: float, why: str, accepts: Callable[[float], bool]) -> Rule:
    return Rule(accepts, f"set it to {best:.10g}, {why}")


def one_of(*values: float, why: str) -> Rule:
    """The first is the one to set."""
    return set_to(values[0], why, lambda value: value in values)


def between(least: float, most: float, *, best: float, why: str) -> Rule:
    return set_to(best, why, lambda value: least <= value <= most)


def check_rules(rules: Mapping[str, Rule], values: Values, names: Mapping[str, str]) -> Iterator[Check]:
    """Of those that have been read. `names` has what this release calls any that it has renamed."""
    for name, (accepts, advice) in rules.items():
        if name in values:
            yield check(names.get(name, name), accepts(values[name]), f"{values[name]:.10g}", advice)


def fail_unread(needed: Iterable[str], values: Values, advice: str) -> Iterator[Check]:
    for name in dict.fromkeys(needed):
        if name not in values:
            yield Check(name, "fail", f"no answer: what cannot be read counts as unsafe; {advice}")
