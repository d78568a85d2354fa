import random
import subprocess

import pytest

from appliance.console.keys import KEYS, KeystrokeReader
from tests.rig.boards import unused_port
from tests.rig.box import Box
from tests.rig.command import TIPRING, tipring
from tests.rig.daemon import Daemon


def test_words_from_a_shell_stay_whole_and_a_cut_answer_is_a_failure(tmp_path):
    line = {"name": "front desk", "source": f"audiosocket:127.0.0.1:{unused_port()}"}
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        console = ["console", "--config", daemon.ready().path]
        for words, answer in [
            (["calls", "with", "gift card"], "No calls."),
            (["phrase", "add", "front desk", "don't go"], 'Added "don\'t go"'),
            (["set", "line.front desk.phrases", "one more, two more"], '["one more", "two more"]'),
            (['phrase list "front desk"'], "two more"),
        ]:
            assert answer in tipring(*console, *words).stdout
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([TIPRING, *console, "watch", "front desk"], **pipes) as watching:
            assert "Watching" in watching.stdout.readline()
            daemon.stop()
            assert "error" in (said := watching.stderr.read()) or "stopped" in said
        assert watching.returncode == 1


def test_text_in_runs_is_the_same_text():
    def spelled(keys):
        return [each for key in keys for each in (key if isinstance(key, str) else [key])]

    chance = random.Random(1)
    for _ in range(300):
        data = "".join(chance.choices([*KEYS, "\x1b", "[", "O", "A", "3~", "é", "\0", "x" * 200], k=12)).encode()
        cut, reader = chance.randrange(len(data)), KeystrokeReader(in_runs=True)
        assert spelled(reader.feed(data[:cut]) + reader.feed(data[cut:])) == KeystrokeReader().feed(data)


@pytest.mark.parametrize("typed", ["set clips.max_megabytes 1,000", "list weigh own 1,000 gift card"])
def test_a_comma_that_may_mark_thousands_is_not_taken_for_a_point(tmp_path, typed):
    with Box(tmp_path) as box:
        assert "without the comma" in box.type(typed)
        assert "1.5" in box.type(typed.replace("1,000", "1,5"))


def test_a_table_of_which_there_may_be_several_is_unset_by_its_kind_if_it_is_alone(tmp_path):
    with Box(tmp_path, '[[webhook]]\nurl = "http://127.0.0.1:9/a"\n[[webhook]]\nurl = "http://127.0.0.1:9/b"\n') as box:
        assert "unset webhook.1" in box.type("unset webhook")
        assert box.type("unset webhook.2\nunset webhook").count("is removed") == 2
