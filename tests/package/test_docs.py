"""Every command, code block and link in the README and docs/ works as written.

Each page runs in a folder of its own, from top to bottom. Code blocks and quick commands run to the end. A slow command
runs until its work would begin, so all its input is checked. One that needs a vehicle, a GPU or a slow command's output
is only parsed, as is one quoted inside a sentence. A simulated flight with no time limit is given a short one.
"""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from cyclopts import CycloptsError
from PIL import Image

# If these were first imported while `WORK` is patched, they would keep the patch.
import coverdrone.evaluation.replay
import coverdrone.evaluation.study.seed_run  # noqa: F401
from coverdrone import InputError, load_maps
from coverdrone.cli.app import app
from coverdrone.core.drone_file import read_drone_file
from coverdrone.core.zones import read_fence
from coverdrone.training.recipes import resolve

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

NEEDS_MORE = r"^coverdrone vehicle |--connect |--firmware |--ranges |--device cuda"
SLOW = "|".join(
    [
        r"^coverdrone (study|analyze channels|analyze faults)\b",
        r"^coverdrone train\b(?! quick| --resume|.* --steps 0)",
        r"--episodes \d\d",  # ten or more
        r"--rules field",
        r"--out \S+\.gif",
        r"^coverdrone job rehearse |--job (no-)?plan\b",
    ]
)
WORK = (
    "coverdrone.training.run.Run",
    "coverdrone.evaluation.study.run.run_study",
    "coverdrone.evaluation.episodes.start",
    "coverdrone.evaluation.jobs.simulate_job",
)

PIECE = re.compile(r"^```(?P<kind>\w*)\n(?P<block>(?s:.*?))^```|^ {4}(?P<line>coverdrone (?:.*\\\n)*.*)", re.MULTILINE)
LINK = re.compile(r"\]\((?!https:)([^)#]*)#?([^)]*)\)")
TOML_FILES = {"mine.toml": read_drone_file, "fence.toml": read_fence, "patient.toml": lambda path: resolve(str(path))}


class WorkBeginsError(Exception):
    pass


def begin_work(*arguments, **options):
    raise WorkBeginsError


def words_of(command):
    return shlex.split(command.replace("\\\n", ""), comments=True)[1:]


def parse(command):
    app.parse_args(words_of(command), print_error=False, exit_on_error=False)


def write_the_readers_files():
    """What the pages take the reader to have."""
    Path("office").mkdir()
    free = load_maps("validation-lab:1")[0].free
    Image.fromarray(np.uint8(254) * free[::-1]).save("office/office.pgm")
    keys = "resolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    Path("office/map.yaml").write_text(f"image: office.pgm\n{keys}")
    shutil.copy(ROOT / "tests/stored/drone-format-1.toml", "mine.toml")
    shutil.copy(ROOT / "tests/stored/fence-format-1.toml", "fence.toml")
    shutil.copy(ROOT / "tests/stored/flight-log-format-1.jsonl", "flight.jsonl")
    shutil.copy(ROOT / "examples/parts/long_move.py", "long_move.py")
    for folder in "benchmarks/without", "examples":
        shutil.copytree(ROOT / folder, folder)


def open_toml(text):
    """It must be a drone file, a fence or a recipe, and becomes the reader's."""
    (block := Path("block.toml")).write_text(text, encoding="utf-8")
    refusals = []
    for name, read in TOML_FILES.items():
        try:
            read(block)
            return block.replace(name)
        except InputError as error:
            refusals.append(str(error))
    pytest.fail(f"{text}\n{refusals}")


def open_map(text):
    Path("office/block.yaml").write_text(text, encoding="utf-8")
    load_maps("office/block.yaml")


class Reader:
    """Follows one page."""

    def __init__(self, cli):
        self.cli = cli
        self.variables = {"__name__": "page"}
        self.unmade = []

    def follow(self, kind, text):
        if kind == "python":
            exec(text, self.variables)
        elif kind == "toml":
            open_toml(text)
        elif kind == "yaml":
            open_map(text)
        elif kind == "csv":
            Path("bench.csv").write_text(text, encoding="utf-8")
        else:
            for command in re.findall(r"^coverdrone (?:.*\\\n)*.*", text, re.MULTILINE):
                self.run(command)

    def run(self, command):
        print(command)
        words = words_of(command)
        plain = shlex.join(["coverdrone", *words])
        if re.search(NEEDS_MORE, plain) or any(word.startswith(tuple(self.unmade)) for word in words):
            parse(command)
        elif re.search(SLOW, plain):
            with pytest.MonkeyPatch.context() as patch, pytest.raises(WorkBeginsError):
                for name in WORK:
                    patch.setattr(name, begin_work)
                self.cli(*words)
        else:
            is_whole_mission = "--lockstep" in words and "--arm" in words and "--time-limit" not in words
            self.cli(*words, *("--time-limit", 40) * is_whole_mission)
            return
        self.unmade += re.findall(r"--(?:out|log) (\S+)", plain)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_works_as_written(page, cli):
    text = page.read_text(encoding="utf-8")
    write_the_readers_files()
    reader = Reader(cli)
    for piece in PIECE.finditer(text):
        reader.follow(piece["kind"], piece["block"] or piece["line"])
    for quoted in re.findall(r"`(coverdrone \w+ [^`]+)`", prose_of(page)):
        parse(quoted)


def prose_of(page):
    return PIECE.sub("", page.read_text(encoding="utf-8"))


def links_of(page):
    """Each link's file, and its anchor or an empty string."""
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in LINK.findall(prose_of(page))]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_its_file_and_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {page.resolve() for page in others} <= {file for file, _ in links_of(readme)}


@pytest.mark.parametrize(
    "command", ["eval nobody", "eval nobody --episodes 100", "study quick nothing --out s", "vehicle --colour red"]
)
def test_a_broken_command_is_caught_however_slow(command, cli):
    with pytest.raises((AssertionError, CycloptsError)):
        Reader(cli).follow("sh", f"coverdrone {command}")
