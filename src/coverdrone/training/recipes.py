"""Recipes: short TOML files of settings, joined with `+`."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.files import read_toml
from coverdrone.core.part_settings import Part
from coverdrone.core.rules import Rules
from coverdrone.core.settings import flatten
from coverdrone.parts.files import PARTS_FILE, require_supplied, supply, with_parts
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
    """A file of parts is a recipe too, which adds them."""
    if PARTS_FILE.fullmatch(name):
        return Recipe(name, "", "default", {"parts": [name]})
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
    if "parts" in settings:
        settings["parts"] = _located(settings["parts"], path)
    return Recipe(name, about, None if base == "none" else base, settings)


def _located(parts: Any, recipe: Path) -> list[Any]:
    """A recipe's files of parts are found from its own folder. A run's config names each part, beside its file."""
    located = []
    for each in parts if isinstance(parts, list) else [parts]:
        if isinstance(each, dict):
            part = Part.parse(each, str(recipe))
            require_supplied([part], supply(recipe.parent / part.file), recipe)
        elif isinstance(each, str):
            each = str(recipe.parent / Path(each).expanduser())
        located.append(each)
    return located


def resolve(expression: str, changes: dict[str, Any] | None = None, rules: str | Rules | None = None) -> Config:
    """The settings of `first+second+...`, then those that `rules` preset, and then `changes`.

    `default` means the rules' own recipe. Without `rules`, the recipe chooses them.
    """
    asked = Rules.named(rules)
    recipes = [read_recipe(asked.recipe if name == "default" else name) for name in _names(expression)]
    base = recipes[0].base
    whole, *ideas = recipes if base is None else [read_recipe(asked.recipe if asked.flies else base), *recipes]
    config = with_parts(config_type(whole.settings)(), whole.settings, whole.name)
    if rules and asked.family != config.rules:
        raise InputError(f"{whole.name} is a recipe for the {Rules.of(config)} rules, not the {asked} rules")
    for count, idea in enumerate(ideas):
        so_far = "+".join(recipe.name for recipe in [whole, *ideas[:count]])
        _refuse_clashes(idea, ideas[:count], so_far)
        before = config
        config = with_parts(config, idea.settings, f"{so_far} with {idea.name}")
        for part in set(before.parts) - set(config.parts):
            if all(part.digest != each.digest for each in config.parts):
                raise InputError(f"{so_far} and {idea.name} each have a part called {part.name}")
        if config == before and len(recipes) > 1:
            raise InputError(f"{idea.name} changes nothing in {so_far}")
    return with_parts(config, asked.preset | (changes or {}))


def parts_in(expression: str | None) -> list[str]:
    """The files of parts that it names."""
    recipes = map(read_recipe, _names(expression) if expression else [])
    return [each for recipe in recipes for each in recipe.settings.get("parts", []) if isinstance(each, str)]


def _names(expression: str) -> list[str]:
    return [expression] if Path(expression).is_file() else [name.strip() for name in expression.split("+")]


def _refuse_clashes(idea: Recipe, earlier: Sequence[Recipe], so_far: str) -> None:
    if idea.base is None:
        raise InputError(f"{idea.name} is a whole recipe, so it cannot go on top of {so_far}: put it first")
    for other in earlier:
        for key in sorted(idea.settings.keys() & other.settings.keys() - {"parts"}):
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
