"""The manual's examples, run a page at a time in a folder of small generated shapes.

A block after the line `<!-- not run: why -->` is only parsed: its Python compiled and its options checked.
"""

import os
import re
import runpy
import shlex
import shutil
import tomllib
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import manual_files
import pytest
import typer
from manual_files import VERTICES

import homolog
from homolog.batch.settings import BatchSettings
from homolog.cli.main import app, main
from homolog.extras import requirements_of
from homolog.generated.figures import specimen
from homolog.generated.garment import garment
from homolog.matching.match import match

ROOT = Path(__file__).parents[2]
TEXTS = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(
    r"^(?P<not_run><!-- not run: .+ -->\n)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.MULTILINE
)
OWN_FILES = {
    "docs/batches.md": manual_files.write_collections,
    "docs/morphometrics.md": manual_files.write_collections,
    "docs/scans.md": manual_files.write_dressed_scans,
}
# A guide needs only the files that its example makes up. Other tests run each example to its end.
INPUTS = {
    "examples/landmark_collection.py": lambda script, folder: script["make_collection"](folder, 2, VERTICES),
    "examples/refine_network.py": lambda script, folder: script["main"](folder, vertices=VERTICES),
    "examples/retexture_scan.py": lambda script, folder: script["make_up_inputs"](folder, VERTICES, 256),
}


@pytest.fixture(scope="module")
def everyday_files(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("manual")):
        manual_files.write_everyday_files()
        return Path.cwd()


@pytest.fixture(scope="module")
def remembered_match():
    """Many pages begin with the same call of `match`, which is made once."""
    maps = {}

    def remembered(source, target, *, progress=None, **options):
        chosen = {name: value for name, value in options.items() if value}
        key = source.fingerprint, target.fingerprint, repr(chosen)
        if key not in maps:
            maps[key] = match(source, target, progress=progress, **options)
        return replace(maps[key], source=source, target=target)

    return remembered


@pytest.fixture
def desk(everyday_files, remembered_match, tmp_path, monkeypatch):
    """A current folder with those files. Whatever an example generates is small, and Anny is a mannequin."""

    def small(make):
        return lambda *args, **options: make(*args, **options | {"vertices": VERTICES})

    monkeypatch.chdir(shutil.copytree(everyday_files, tmp_path / "desk"))
    monkeypatch.setattr("homolog.report.demo.specimen", small(specimen))
    monkeypatch.setattr("homolog.report.demo.garment", small(garment))
    monkeypatch.setattr("homolog.report.demo.HEAD_VERTICES", 2000)
    monkeypatch.setattr("homolog.generated.figures.specimen", small(specimen))
    monkeypatch.setitem(vars(homolog), "match", remembered_match)
    monkeypatch.setattr("homolog.scans.anny_body.anny_body", lambda: manual_files.BODY)


def parsed(words):
    """The values that a `homolog` command takes from its words. It raises for an unknown option."""
    command, words = typer.main.get_command(app), list(words)
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command.make_context("homolog", words).params


def follow(words, *, run):
    """Check one line of a shell block, and run it if it is ours to run."""
    match words:
        case ["homolog", *rest]:
            output = parsed(rest).get("output")
            if run:
                if output and Path(output).is_file():
                    Path(output).unlink()
                assert main(rest) == 0, shlex.join(words)
                assert not output or Path(output).exists()
        case ["cd", folder] if run:
            os.chdir(folder)
        case ["python", script, folder] if script in INPUTS:
            Path(folder).mkdir()
            INPUTS[script](runpy.run_path(str(ROOT / script)), Path(folder))
        case ["python", script, *rest] if script.endswith(".py"):
            code = (ROOT / script).read_text("utf-8")
            assert not [word for word in rest if word.startswith("--") and f'"{word}"' not in code], script
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", [page for page, text in TEXTS.items() if "```" in text])
def test_the_examples_of_a_page_run(page, desk):
    blocks, variables = list(BLOCK.finditer(TEXTS[page])), manual_files.everyday_variables()
    assert 2 * len(blocks) == TEXTS[page].count("```"), "an indented block would be overlooked"
    if page in OWN_FILES:
        OWN_FILES[page]()
    for block in blocks:
        code, run = block["code"], not block["not_run"]
        if block["language"] == "python":
            compiled = compile(
                "\n" * TEXTS[page].count("\n", 0, block.start("code")) + code, ROOT / page, "exec"
            )
            if run:
                exec(compiled, variables)
        elif block["language"] == "toml":
            BatchSettings(**tomllib.loads(code))
        elif block["language"] in ("sh", "bash", ""):
            for line in code.replace("\\\n", " ").splitlines():
                follow(shlex.split(line, comments=True), run=run)


def test_a_misspelt_option_is_caught_in_a_block_that_is_not_run():
    with pytest.raises(typer.TyperException, match="--veiws"):
        follow(shlex.split("homolog scan render scan.obj -o views --veiws 8"), run=False)


def options_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_every_option_is_in_the_manual():
    mentioned = set(re.findall(r"--[a-z-]+", "".join(TEXTS.values())))
    options = {name for name in options_of(typer.main.get_command(app)) if name.startswith("--")}
    assert "--landmarks" in options and options <= mentioned


def test_every_public_name_is_in_the_reference():
    public = {*homolog.__all__, *(f"transfer.{name}" for name in homolog.transfer.__all__)} - {"transfer"}
    assert public <= set(re.findall(r"^::: homolog\.(\S+)", TEXTS["docs/api.md"], re.MULTILINE))


def test_every_extra_that_the_manual_names_exists():
    named = re.findall(r'pip install (?:-e )?"\.\[(\w+)]"', "".join(TEXTS.values()))
    assert named and all(map(requirements_of, named))


def test_every_example_is_run_by_some_other_test():
    others = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    examples = [path.name for path in ROOT.glob("examples/*.py")]
    assert examples and not [name for name in examples if f'"{name}"' not in others]
