"""A user's training function as one arm of a study. docs/learners.md says what it is given, and must return."""

import ast
import importlib
import inspect
import json
import operator
import re
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from coverdrone.core.errors import InputError
from coverdrone.core.files import write_atomically
from coverdrone.core.rules import Rules
from coverdrone.evaluation.score import score
from coverdrone.evaluation.study.seed_run import Effort, RunScore, SeedRun
from coverdrone.parts.declare import declaration_of
from coverdrone.parts.digest import Outline
from coverdrone.pilots.load import load_pilot
from coverdrone.pilots.pilot import Pilot
from coverdrone.pilots.user_code import IMPORT_PATH, blaming, import_object

RECORD_FILE_NAME = "function.json"
_RECORD_FORMAT = 1
_NO_FILE = "<dynamic-code>"  # what cloudpickle calls the file of code that it sends whole, as it does a script's


@dataclass(frozen=True)
class Learner:
    """A training function, ready for a worker. Its pickle is only ever handed from process to process."""

    name: str
    file: str
    digest: str
    takes: frozenset[str]
    pickled: bytes


def learner_named(recipe: Any) -> Learner | None:
    """From a function, or from the `module:name` of one. `None` for a recipe, which a file's part may be too."""
    if callable(recipe):
        return _learner(function_name(recipe), recipe)
    path = IMPORT_PATH.fullmatch(str(recipe))
    if not path or "+" in path[0] or Path(path[0]).exists():
        return None
    function = import_object(path)
    return None if declaration_of(function) else _learner(path[0], function)


def _learner(name: str, function: Any) -> Learner:
    takes = frozenset(inspect.signature(function).parameters if callable(function) else ())
    if "seed" not in takes:
        raise InputError(f"{name} is no training function, which takes a seed and returns a pilot")
    with blaming(f"{name} cannot be sent to a worker"):
        return Learner(name, _file_of(function), _digest(function), takes, cloudpickle.dumps(function))


def function_name(function: Callable[..., Any]) -> str:
    if not isinstance(function, partial):
        return str(getattr(function, "__name__", type(function).__name__))
    values = [*map(_words, function.args), *(f"{key}={_words(value)}" for key, value in function.keywords.items())]
    return " ".join([function_name(function.func), *values])


def _words(value: Any) -> str:
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", str(value))


def _file_of(function: Any) -> str:
    if isinstance(function, partial):
        return _file_of(function.func)
    return function.__code__.co_filename if inspect.isfunction(function) else _NO_FILE


def _digest(function: Any) -> str:
    """Of its code, and of what it uses in its own file. One that was typed at a prompt has no source to tell by."""
    if isinstance(function, partial):
        parts = function.func, *function.args, *function.keywords.values()
        return "".join(_digest(each) for each in parts if callable(each))
    with suppress(OSError, TypeError):
        outline = Outline(ast.parse(inspect.getsource(importlib.import_module(function.__module__))))
        if outline.defines(function.__qualname__):
            return outline.digest(function.__qualname__)
    with suppress(OSError, TypeError):
        return f"{zlib.crc32(inspect.getsource(function).encode()):08x}"
    return ""


@dataclass(frozen=True)
class FunctionRun(SeedRun):
    """It keeps no policy, so it is trained and scored in one go. Of its `config`, only the rules count."""

    learner: Learner
    arguments: dict[str, Any]  # for the function, beside the seed and the folder
    game: dict[str, Any]  # the settings that every pilot of the study flies with

    @property
    def is_trained(self) -> bool:
        return (self.folder / RECORD_FILE_NAME).exists()

    def require_same_run(self) -> None:
        if self.is_trained and self._record()["asked"] != self._asked():
            raise InputError(f"{self.folder} was trained by other code or with other settings: choose another --out")

    def effort(self) -> Effort:
        record = self._record()
        return Effort(record["steps"], record["seconds"])

    def work(self, for_s: float) -> None:
        try:
            pilot, (steps, seconds), curve = self._train()
            final = RunScore(score(pilot, self.trial, with_curves=True), None, None, curve)
        except InputError as error:
            raise InputError(str(error).replace(_NO_FILE, self.learner.file)) from None
        record = {"format": _RECORD_FORMAT, "asked": self._asked(), "steps": steps, "seconds": seconds}
        self.forget_scores()
        write_atomically(self.folder / RECORD_FILE_NAME, json.dumps(record))
        write_atomically(self.score_file, final.to_json())

    def _train(self) -> tuple[Pilot[Any], Effort, list[tuple[int, float]]]:
        """The last pilot, and the learning curve, whose scoring is no part of the training's seconds."""
        arguments = self.arguments | ({"folder": self.folder} if "folder" in self.learner.takes else {})
        seconds = 0.0
        curve = []
        with blaming(self.learner.name):
            function = cloudpickle.loads(self.learner.pickled)
            began = time.perf_counter()
            result = function(seed=self.seed, **arguments)
            for stage in result if inspect.isgenerator(result) else [(arguments.get("steps", 0), result)]:
                seconds += time.perf_counter() - began
                steps, pilot = self._loaded(stage)
                curve.append((steps, self.curve_coverage(pilot)))
                began = time.perf_counter()
            if not curve:
                raise InputError("it yielded no pilot")
        return pilot, Effort(steps, seconds), curve

    def _loaded(self, stage: Any) -> tuple[int, Pilot[Any]]:
        if not (isinstance(stage, tuple) and len(stage) == 2) or stage[1] is None:
            raise InputError("a training function returns a pilot, or yields the steps so far and a pilot")
        rules = Rules.of(self.config)
        pilot = load_pilot(stage[1], rules, settings=self.game)
        if rules.flies and pilot.settings.drone != self.config.drone:
            raise InputError("its pilot is for another drone than the study's: give the study that drone")
        return operator.index(stage[0]), pilot

    def _asked(self) -> str:
        return json.dumps([self.learner.digest, self.seed, self.arguments, self.game], default=str, sort_keys=True)

    def _record(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / RECORD_FILE_NAME).read_text()))
