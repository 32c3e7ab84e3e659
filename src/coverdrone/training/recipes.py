"""Recipes: short TOML files of settings, joined with `+`."""

import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.settings import flatten
from coverdrone.training.config import Config

CONFIG_FORMAT = 1
_SHIPPED = Path(__file__).parent / "recipes"
_WHOLE = ("default", "original")
_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Recipe:
    """`base` is what its settings go on top of when it comes first. A whole recipe has none."""

    name: str
    about: str
    base: str | None
    settings: dict[str, Any]


def shipped_recipes() -> list[Recipe]:
    ideas = sorted(path.stem for path in _SHIPPED.glob("*.toml") if path.stem not in _WHOLE)
    return [read_recipe(name) for name in [*_WHOLE, *ideas]]


def read_recipe(name: str) -> Recipe:
    shipped = {path.stem: path for path in _SHIPPED.glob("*.toml")}
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"no recipe {name!r}: give a TOML file or one of {', '.join(sorted(shipped))}")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: too large for a recipe, which may be 1 MiB")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, which TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if (written_in := table.pop("format", CONFIG_FORMAT)) != CONFIG_FORMAT:
        raise InputError(f"{path}: format {written_in!r} is not one that this coverdrone reads; upgrade to open it")
    about, base = str(table.pop("about", "")), table.pop("base", "default")
    if base not in (*_WHOLE, "none"):
        raise InputError(f"{path}: base must be 'default', 'original' or 'none', not {base!r}")
    if base != "none" and not table:
        raise InputError(f"{path}: names no settings")
    return Recipe(name, about, None if base == "none" else base, flatten(table))


def resolve(expression: str, changes: dict[str, Any] | None = None) -> Config:
    """The settings of `first+second+...`, and then `changes`."""
    names = [expression] if Path(expression).is_file() else [name.strip() for name in expression.split("+")]
    recipes = [read_recipe(name) for name in names]
    whole, *ideas = recipes if recipes[0].base is None else [read_recipe(recipes[0].base), *recipes]
    config = Config().changed(whole.settings, whole.name)
    for count, idea in enumerate(ideas):
        so_far = "+".join(recipe.name for recipe in [whole, *ideas[:count]])
        _refuse_clashes(idea, ideas[:count], so_far)
        before, config = config, config.changed(idea.settings, f"{so_far} with {idea.name}")
        if config == before and len(recipes) > 1:
            raise InputError(f"{idea.name} changes nothing in {so_far}")
    return config.changed(changes or {})


def _refuse_clashes(idea: Recipe, earlier: Sequence[Recipe], so_far: str) -> None:
    if idea.base is None:
        raise InputError(f"{idea.name} is a whole recipe, so it cannot go on top of {so_far}: put it first")
    for other in earlier:
        for key in sorted(idea.settings.keys() & other.settings.keys()):
            if idea.settings[key] != other.settings[key]:
                raise InputError(f"{other.name} and {idea.name} disagree about {key}")


def train_command(recipe: str, changes: Sequence[str], seconds: float | None, seed: int) -> str:
    """The command that repeats a run."""
    words = ["coverdrone", "train", recipe, *(word for change in changes for word in ("--set", change))]
    return shlex.join([*words, *(["--seconds", f"{seconds:g}"] if seconds else []), "--seed", str(seed)])
