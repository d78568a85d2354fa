"""The manual's commands run, its example files load, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from appliance.service.config import parse_config
from appliance.service.dialogs.dialog import compile_dialog
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.patterns import pronounce_patterns
from appliance.speech.phrase_review import review
from appliance.speech.phrases import read_phrase_file
from appliance.training.hmm.language_files import read_language
from tests.benchmarks import headlines
from tests.rig.command import tipring
from tests.rig.speech import PROMPTS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a daemon, corpora or recordings; their own tests run them.
ONLY_PARSED = {"console", "train", "enroll", "run", "doctor", "bench"}


def blocks(*languages):
    found = ((page, re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)) for page in PAGES)
    return [
        pytest.param(text, id=page.stem) for page, each in found for language, text in each if language in languages
    ]


def commands():
    lines = (line for block in blocks("console", "sh") for line in block.values[0].replace("\\\n", "").splitlines())
    return [found[1] for line in lines if (found := re.fullmatch(r"(?:\$ |sudo )?tipring (.*?)(?: +#.*)?", line))]


@pytest.fixture
def folder(tmp_path):
    """With the examples, and the files that the manual has its reader make."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for path in [*(ROOT / "examples").glob("dialogs/*"), *(ROOT / "examples").glob("phrases/*")]:
        shutil.copy(path, tmp_path)
    shutil.copy(ROOT / "examples/demo/call.wav", tmp_path)
    shutil.copy(tmp_path / "directory.abnf", tmp_path / "names.abnf")
    for name in ("name.wav", "weather.wav"):
        shutil.copy(PROMPTS / "auth-thankyou.wav", tmp_path / name)
    (tmp_path / "phrases.txt").write_text("operator\ncalling card\n")
    (tmp_path / "contacts.vcf").write_text("BEGIN:VCARD\nTEL:202-555-0124\nEND:VCARD\n")
    (tmp_path / "labels.csv").write_text(next(each.values[0] for each in blocks("csv") if each.id == "phrases"))
    return tmp_path


@pytest.mark.parametrize("command", commands())
def test_commands(folder, command):
    words = shlex.split(command)
    if words[0] in ONLY_PARSED or any(word.endswith(".model") for word in words):
        usage = tipring(*words[: 2 if words[0] == "train" else 1], "--help").stdout
        assert all(word in usage for word in words if word.startswith("--"))
    else:
        done = tipring(*words, cwd=folder)
        assert done.returncode == 0, done.stderr
        assert done.stdout


@pytest.mark.parametrize("text", blocks("toml"))
def test_configs_dialogs_and_languages(en, folder, text):
    (path := folder / "example.toml").write_text(text)
    if "[letters]" in text:
        assert read_language(str(path), None).phones
    else:
        assert compile_dialog(en, path) if "[state." in text else parse_config(text, path)


@pytest.mark.parametrize("text", blocks("abnf"))
def test_grammars(en, folder, text):
    (path := folder / "example.abnf").write_text(text)
    assert read_grammar(en, [str(path)]).graph.arcs


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/phrases/*")), ids=lambda path: path.name)
def test_example_lists_have_no_short_phrases(en, path):
    assert "too short" not in str(list(review(pronounce_patterns(en, read_phrase_file(path)))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_plot_and_the_repeated_figures_are_those_of_the_measurements():
    cure = "run: python -m tests.benchmarks.headlines"
    _, measures = headlines.headlines()
    for page in map(Path.read_text, headlines.REPEATING_PAGES):
        assert "| Equal error in accented conversation |" in page
        assert page == headlines.with_headlines(page), cure
    labels = re.findall(r">([^<]*%[^<]*)</text>", headlines.PLOT.read_text())
    assert labels == [cell for cells in measures.values() for cell in cells if "%" in cell], cure


def test_only_the_pages_of_a_file_format_table_keys():
    """test_config.py holds the config's tables to its declared keys; a second table would go stale."""
    assert {page.stem for page in PAGES if "\n| Key |" in page.read_text()} == {"config", "dialogs"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_paths_and_modules_that_it_names_exist(page):
    text = page.read_text()
    paths = re.findall(r"`((?:appliance|examples|firmware_iface|images|native|systemd|tests)/[\w./-]*)`", text)
    modules = [name.replace(".", "/") + ".py" for name in re.findall(r"python -m ((?:appliance|tests)[\w.]+)", text)]
    assert [path for path in paths + modules if not (ROOT / path).exists()] == []
