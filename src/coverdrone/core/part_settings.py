"""How settings name a user's own parts. These are records only: `coverdrone.parts` finds and runs the code."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from coverdrone.core.errors import InputError
from coverdrone.core.settings import Settings, flatten

Kind = Literal["action", "observation", "reward", "network"]

FIRST_OWN_OPTION = 256
"""The option that stands for the first of a user's actions, above all that any rules ship."""
MOST_PARTS = 200  # an action's number must fit in a byte of the log
MOST_BLOCK_NUMBERS = 2**20


class Part(Settings):
    kind: Kind
    name: str = Field(pattern=r"^\w{1,60}$")
    file: str = Field(pattern=r"^[^/\\]+\.py$", description="its name alone, which is never enough to run it")
    digest: str = Field(description="of its code, so that a change is noticed")
    shape: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(), max_length=4, description="of an observation")
    weight: float = Field(default=0, description="of a reward term")

    @field_validator("shape")
    @classmethod
    def _is_a_fair_size(cls, shape: tuple[int, ...]) -> tuple[int, ...]:
        if math.prod(shape) > MOST_BLOCK_NUMBERS:
            raise ValueError(f"over the limit of {MOST_BLOCK_NUMBERS:,} numbers")
        return shape


class WithParts(Settings):
    parts: tuple[Part, ...] = Field(default=(), max_length=MOST_PARTS)

    @field_validator("parts")
    @classmethod
    def _can_be_told_apart(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        if len({part.name for part in parts}) < len(parts):
            raise ValueError("two have the same name")
        if len(networks := [part.name for part in parts if part.kind == "network"]) > 1:
            raise ValueError(f"a run has one network: choose, as in {parts[-1].file}:{networks[-1]}")
        return parts

    def own(self, *kinds: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]

    def own_options(self) -> range:
        return range(FIRST_OWN_OPTION, FIRST_OWN_OPTION + len(self.own("action")))

    def own_sizes(self, shipped: Collection[str]) -> dict[str, int]:
        """How many numbers each of the user's blocks of the observation holds."""
        self.require_new_names("observation", shipped)
        return {part.name: math.prod(part.shape) for part in self.own("observation")}

    def require_new_names(self, kind: Kind, taken: Collection[str]) -> None:
        for part in self.own(kind):
            if part.name in taken:
                raise InputError(f"{part.file}: {kind} {part.name}: that name is taken, so choose another")

    def changed(self, changes: dict[str, Any], source: str = "--set") -> Self:
        """`reward.NAME` weighs a user's term as it does a shipped one."""
        changes = flatten(changes)
        parts = changes.get("parts", [part.model_dump() for part in self.parts])
        if isinstance(parts, list | tuple) and all(isinstance(part, dict) for part in parts):
            changes["parts"] = [
                part | {"weight": changes.pop(key)}
                if part.get("kind") == "reward" and (key := f"reward.{part.get('name')}") in changes
                else part
                for part in parts
            ]
        return super().changed(changes, source)
