"""The project as a whole: which way its imports run, and that it works once it is installed elsewhere."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

from firmware_iface.behaviour import KINDS
from tests.rig.command import tipring

ROOT = Path(__file__).parents[1]
# Each may import those before it.
LAYERS = ["speech", "reporting", "history", "service", "control", "console", "web", "training", "measuring", "cli"]


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)


def test_imports_run_one_way():
    forbidden = {"native": ("appliance", "firmware_iface"), "firmware_iface": ("appliance", "native")}
    for index, layer in enumerate(LAYERS):
        forbidden[f"appliance/{layer}"] = tuple(f"appliance.{later}" for later in LAYERS[index + 1 :])
    assert [
        each for folder, names in forbidden.items() for each in imports_of(folder) if each[1].startswith(names)
    ] == []
    assert {path.parent.name for path, name in imports_of("appliance") if name.startswith("torch")} == {"neural"}


def test_the_console_and_the_page_reach_the_daemon_only_through_operations():
    daemon = ("appliance.service.daemon", "appliance.service.config.running")
    assert [each for each in imports_of("appliance/console") if each[1].startswith(daemon)] == []
    adapters = [ROOT / f"appliance/web/{name}.py" for name in ("actions", "downloads", "pages")]
    commands = [*(ROOT / "appliance/console/commands").glob("*.py"), *adapters]
    nodes = ((path.name, node) for path in commands for node in ast.walk(ast.parse(path.read_text())))
    assert [
        name for name, node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "control"
    ] == []


def test_no_two_classes_have_one_name():
    """So that a search for a name finds one thing."""
    files = defaultdict(list)
    for path in (
        path for folder in ("appliance", "firmware_iface", "images") for path in (ROOT / folder).rglob("*.py")
    ):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_a_wheel_spots_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info", "tests"))
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    demo = shutil.copytree(ROOT / "examples/demo", tmp_path / "examples/demo")

    def installed(*arguments):
        # Without `site`, the editable install's hook cannot fill in for a file that the wheel lacks.
        path = os.pathsep.join([str(site), *(each for each in sys.path if Path(each).resolve() != ROOT)])
        command = [sys.executable, "-S", "-c", "from appliance.cli.main import main; raise SystemExit(main())"]
        output = subprocess.check_output(
            [*command, *arguments, "--json"], cwd=demo, env=os.environ | {"PYTHONPATH": path}
        )
        return [json.loads(line) for line in output.splitlines()]

    assert [hit["phrase"] for hit in installed("spot", "-p", "operator", "call.wav")] == ["operator"]
    events = installed("run", "--config", "demo.toml")
    assert {"gift card", "operator"} <= {event.get("phrase") for event in events}
    assert "alert" in {event["type"] for event in events}


def test_only_boards_know_the_kinds_of_source():
    """All else asks a source's `behaviour`, so that a new kind needs no change there."""
    assert [
        (path.name, node.lineno)
        for path in (ROOT / "appliance").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in KINDS for part in ast.walk(node))
        and (isinstance(node, ast.MatchValue) or "kind" in ast.unparse(node))
    ] == []


def test_the_service_has_no_circle_of_imports():
    imported = defaultdict(set)
    for path, name in imports_of("appliance/service"):
        imported[".".join(path.relative_to(ROOT).with_suffix("").parts)] |= {name, name.rpartition(".")[0]}
    assert list(TopologicalSorter(imported).static_order())


def test_calls_do_no_input_or_output():
    forbidden = ("asyncio", "os", "socket", "time", "appliance.reporting.reporter", "appliance.service.workers")
    assert [each for each in imports_of("appliance/service/calls") if each[1].startswith(forbidden)] == []


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert tipring("--version").stdout == f"tipring {version}\n"
