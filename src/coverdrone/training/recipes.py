"""Recipes: short TOML files of settings, joined with `+`."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.files import read_toml
from coverdrone.core.rules import Rules
from coverdrone.core.settings import flatten
from coverdrone.task.lab_rewards import RENAMED_TERMS
from coverdrone.training.config import Config, config_type

CONFIG_FORMAT = 1
_SHIPPED = Path(__file__).parent / "recipes"
_WHOLE = ("default", "flight", "original")
_RENAMED = {f"reward.{was}": f"reward.{now}" for was, now in RENAMED_TERMS.items()}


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
    table = read_toml(path, "recipe", CONFIG_FORMAT)
    about = str(table.pop("about", ""))
    base = table.pop("base", "default")
    if base not in (*_WHOLE, "none"):
        raise InputError(f"{path}: base must be 'default', 'flight', 'original' or 'none', not {base!r}")
    if base != "none" and not table:
        raise InputError(f"{path}: names no settings")
    settings = {_RENAMED.get(key, key): value for key, value in flatten(table).items()}
    return Recipe(name, about, None if base == "none" else base, settings)


def resolve(expression: str, changes: dict[str, Any] | None = None, rules: str | Rules | None = None) -> Config:
    """The settings of `first+second+...`, then those that `rules` preset, and then `changes`.

    `default` means the rules' own recipe. Without `rules`, the recipe chooses them.
    """
    asked = Rules.named(rules)
    names = [expression] if Path(expression).is_file() else [name.strip() for name in expression.split("+")]
    recipes = [read_recipe(asked.recipe if name == "default" else name) for name in names]
    base = recipes[0].base
    whole, *ideas = recipes if base is None else [read_recipe(asked.recipe if asked.flies else base), *recipes]
    config = config_type(whole.settings)().changed(whole.settings, whole.name)
    if rules and asked.family != config.rules:
        raise InputError(f"{whole.name} is a recipe for the {Rules.of(config)} rules, not the {asked} rules")
    for count, idea in enumerate(ideas):
        so_far = "+".join(recipe.name for recipe in [whole, *ideas[:count]])
        _refuse_clashes(idea, ideas[:count], so_far)
        before = config
        config = config.changed(idea.settings, f"{so_far} with {idea.name}")
        if config == before and len(recipes) > 1:
            raise InputError(f"{idea.name} changes nothing in {so_far}")
    return config.changed(asked.preset | (changes or {}))


def _refuse_clashes(idea: Recipe, earlier: Sequence[Recipe], so_far: str) -> None:
    if idea.base is None:
        raise InputError(f"{idea.name} is a whole recipe, so it cannot go on top of {so_far}: put it first")
    for other in earlier:
        for key in sorted(idea.settings.keys() & other.settings.keys()):
            if idea.settings[key] != other.settings[key]:
                raise InputError(f"{other.name} and {idea.name} disagree about {key}")


def train_command(
    recipe: str | None, rules: Rules, changes: dict[str, Any], seconds: float | None, seed: int, *extras: str
) -> str:
    """The command that repeats a run."""
    words = ["coverdrone", "train", *([recipe] if recipe else []), *rules.arguments]
    for key, value in flatten(changes).items():
        # With = in its tables, such as a drone's sensors, JSON is the TOML that --set reads.
        words += ["--set", f"{key}={json.dumps(value, ensure_ascii=False, default=str, separators=(', ', ' = '))}"]
    return shlex.join([*words, *(["--seconds", f"{seconds:g}"] if seconds else []), "--seed", str(seed), *extras])
