"""What has been loaded stays in force until a reload, whatever happens to the files."""

import shutil

import numpy as np
import pytest
import soundfile

from appliance.control import phrases, settings
from appliance.errors import UserError

CONFIG = """
[list.shared]
file = "files/list.txt"

[[line]]
name = "grammar"
source = "rtp:127.0.0.1:4000"
lists = ["shared"]
grammar = "files/outer.abnf"

[[line]]
name = "dialog"
source = "rtp:127.0.0.1:4002"
dialog = "files/dialog.toml"
"""
DIALOG = '[state.{0}]\nprompt = "hello.wav"\ngrammar = "inner.abnf"\non_match = {{ outcome = "done" }}\n'


def write_files(folder, word):
    folder.mkdir(exist_ok=True)
    (folder / "list.txt").write_text(f"{word} card\n")
    (folder / "outer.abnf").write_text("#ABNF 1.0;\nroot $a;\n$a = call $<inner.abnf>;\n")
    (folder / "inner.abnf").write_text(f"#ABNF 1.0;\nroot $b;\n$b = {word};\n")
    (folder / "dialog.toml").write_text(DIALOG.format(word))
    soundfile.write(folder / "hello.wav", np.full(1000 * len(word), 1000, np.int16), 8000)


def in_force(control):
    lines = control.running.compiled.lines
    dialog = lines["dialog"].dialog
    plans = (lines["grammar"].grammar, *dialog.plans.values())
    words = [{mark.text for mark in plan.marks} & {"gift", "credit"} for plan in plans]
    listed = phrases.list_phrases(control, "grammar").lines[0].lists["shared"]
    return listed, words, list(dialog.script.states), len(dialog.prompts.clips["hello.wav"])


GIFT = (["gift card"], [{"gift"}, {"gift"}], ["gift"], 4000)
CREDIT = (["credit card"], [{"credit"}, {"credit"}], ["credit"], 6000)


@pytest.mark.parametrize("fate", ["rewritten", "deleted", "emptied", "a link elsewhere"])
def test_no_change_at_the_console_takes_up_a_changed_file(start, tmp_path, fate):
    write_files(folder := tmp_path / "files", "gift")
    control = start(CONFIG)
    settings.reload(control)
    if fate == "rewritten":
        write_files(folder, "credit")
    elif fate == "emptied":
        for path in folder.iterdir():
            path.write_bytes(b"")
    else:
        shutil.rmtree(folder)
    if fate == "a link elsewhere":
        write_files(tmp_path / "elsewhere", "credit")
        folder.symlink_to("elsewhere")
    # Each of these compiles more anew than the one before.
    for key, value in [("name", "other"), ("line.*.threshold", 0.7), ("model", "en-gaussian")]:
        settings.set_setting(control, key, value)
        assert in_force(control) == GIFT
    settings.save(control)
    if fate in ("deleted", "emptied"):
        with pytest.raises(UserError):
            settings.reload(control)
        settings.set_setting(control, "line.*.threshold", 0.6)
        assert in_force(control) == GIFT
    else:
        settings.reload(control)
        assert in_force(control) == CREDIT


def test_a_reload_that_changes_nothing_disturbs_nothing(start, tmp_path):
    write_files(tmp_path / "files", "gift")
    control = start(CONFIG)
    before = control.running.compiled.lines
    write_files(tmp_path / "files", "gift")
    settings.reload(control)
    after = control.running.compiled.lines
    assert after["grammar"].grammar is before["grammar"].grammar
    assert after["dialog"].dialog is before["dialog"].dialog


def test_a_file_that_was_refused_is_read_again_at_the_next_try(start, tmp_path):
    control = start('[[line]]\nname = "a"\nsource = "alsa:x"')
    (tmp_path / "g.abnf").write_text("#ABNF 1.0;\nroot $b;\n$b = (yes;\n")
    with pytest.raises(UserError, match=r"g\.abnf"):
        settings.set_setting(control, "line.a.grammar", ["g.abnf"])
    (tmp_path / "g.abnf").write_text("#ABNF 1.0;\nroot $b;\n$b = yes;\n")
    settings.set_setting(control, "line.a.grammar", ["g.abnf"])
    assert control.running.compiled.lines["a"].grammar
