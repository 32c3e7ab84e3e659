"""Find the run that `--resume` means, and make sure that it is the one asked for."""

import shlex
from pathlib import Path
from typing import Any

from coverdrone.core.errors import InputError
from coverdrone.core.files import require_folder
from coverdrone.core.rules import Rules
from coverdrone.core.settings import flatten
from coverdrone.pilots.load import POLICY_FILE_NAME
from coverdrone.pilots.policy_file import PolicyFile, PolicyRecord
from coverdrone.training.checkpoint import CHECKPOINT_FILE_NAME, Checkpoint
from coverdrone.training.config import parse_config
from coverdrone.training.curves import EVENTS_FILES, METRICS_FILE_NAME
from coverdrone.training.recipes import resolve
from coverdrone.training.run import CONFIG_FILE_NAME


def find_run(out: Path) -> Checkpoint | PolicyFile | None:
    """An unfinished run's checkpoint, or else a finished one's policy."""
    if (out / CHECKPOINT_FILE_NAME).exists():
        return Checkpoint.read(out)
    return PolicyFile(out / POLICY_FILE_NAME) if (out / POLICY_FILE_NAME).exists() else None


def require_no_run(out: Path, resume: bool) -> None:
    require_folder(out)
    names = POLICY_FILE_NAME, CHECKPOINT_FILE_NAME, CONFIG_FILE_NAME, METRICS_FILE_NAME, EVENTS_FILES
    if any(any(out.glob(name)) for name in names):
        cure = "it has no checkpoint, so pass --overwrite" if resume else "pass --resume or --overwrite"
        raise InputError(f"{out} already holds a run: {cure}, or choose another --out")


def require_same_run(
    record: PolicyRecord,
    out: Path,
    recipe: str | None,
    rules: Rules,
    changes: dict[str, Any],
    seconds: float | None,
    seed: int | None,
) -> None:
    """What is left unsaid is as it was. What is said must agree."""
    config = parse_config(record.config, str(out))
    was = flatten(config.model_dump()) | {"rules": str(Rules.of(config)), "seconds": record.seconds_asked}
    was["seed"] = record.seed
    now: dict[str, Any] = was | {"rules": str(rules)}
    if rules.family == config.rules:
        is_new_recipe = recipe not in (None, *shlex.split(record.command)[2:3])
        kept = {key: value for key, value in changes.items() if key != "parts"}  # which only supplies their code
        asked = resolve(recipe, changes, rules) if recipe and is_new_recipe else config.changed(rules.preset | kept)
        now = flatten(asked.model_dump()) | {"rules": str(Rules.of(asked))}
    now["seed"] = record.seed if seed is None else seed
    now["seconds"] = seconds or (None if "ppo.steps" in changes else record.seconds_asked)
    for key, value in was.items():
        if now.get(key) != value:
            raise InputError(
                f"{out} was begun with {key} {value}, not {now.get(key)}: --resume changes nothing, "
                "so train anew, with --init to keep a policy's weights"
            )
