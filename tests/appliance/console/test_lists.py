import tomllib

import pytest

from appliance.service.config import load_config
from appliance.service.config.lists import find_list
from tests.rig.boards import unused_port
from tests.rig.box import Box
from tests.rig.command import tipring
from tests.rig.daemon import Daemon


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("box")
    (folder / "theirs.txt").write_text("wire transfer\nmoney order\n")
    line = {"name": "mum", "source": f"audiosocket:127.0.0.1:{unused_port()}"}
    with Daemon(folder, {"line": [line], "list": {"theirs": {"file": "theirs.txt"}}}) as daemon:
        yield daemon.ready()


def ask(daemon, *script):
    result = tipring("console", "--config", daemon.path, input="\n".join(script))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_phrase_is_shown_as_check_shows_it(daemon):
    shown = ask(daemon, "phrase add mum gift card, money order")
    assert shown.splitlines()[1:] == tipring("check", "-p", "gift card, money order").stdout.splitlines()[1:]
    assert "gift [G IH F T]" in shown
    assert "! this is one phrase" in shown
    assert ">>/the" in tipring("console", "--config", daemon.path, "phrase add mum cancel my/the account").stderr


def test_a_list_is_made_checked_and_put_on_a_line(daemon):
    script = ["list add own (buy|order) more", "list add own yes", "list except own thank you", "set list.own.alert 1"]
    assert "! too short: with 3 sounds" in ask(daemon, *script)
    checked = ask(daemon, "list check own")
    assert "shares no word" in checked
    shown = ask(daemon, "list remove own YES", "list remove own thank you", "list use mum own", "save")
    assert "List own: 1 phrase, alert at 1; on mum" in shown
    assert tomllib.loads(daemon.path.read_text())["list"]["own"] == {
        "phrases": ["(buy|order) more"],
        "except": [],
        "alert": 1,
    }
    assert "on no line" in ask(daemon, "list drop mum own")


def test_a_built_in_list_and_a_file_are_changed_in_the_config(daemon):
    scam = find_list("scam", {})
    script = [
        "list use * scam",
        "set list.scam.alert 8",
        "list add scam purple elephant",
        "list weigh scam -2 dear mum",
    ]
    script += [f"list remove scam {scam.phrases[0]}", "list remove theirs Money Order", "list add theirs bitcoin"]
    assert "purple elephant weighs 4" in ask(daemon, *script, "save")
    lists = load_config(daemon.path).lists
    assert lists["scam"].phrases == (*scam.phrases[1:], "purple elephant", "dear mum")
    assert (lists["scam"].alert, lists["scam"].exceptions) == (8, scam.exceptions)
    assert lists["theirs"].phrases == ("wire transfer", "bitcoin")
    assert "money order" in ask(daemon, "list add theirs money order", "list show theirs")


def test_doctor_and_check_name_a_list_that_no_line_uses(tmp_path):
    (path := tmp_path / "c.toml").write_text('[list.spare]\nphrases = ["gift card", "gift cards"]\nalert = 2')
    assert "list spare: no line uses it" in tipring("doctor", "--config", path).stdout
    checked = tipring("check", "--config", path).stdout
    assert "! no line uses it" in checked
    assert "! it can never alert" in checked


def test_a_long_list_is_summed_up_and_can_be_searched(tmp_path):
    with Box(tmp_path, model="en") as box:
        box.type("list add cancellation purple elephant")
        shown, checked = box.type("list show cancellation"), box.type("list check cancellation")
        assert max(shown.count("\n"), checked.count("\n"), box.type("list show scam").count("\n")) < 35
        assert "purple elephant" in shown
        assert "list find cancellation TEXT" in shown
        assert "purple [P ER P AH L]" in checked
        assert "gift card" in box.type("list find scam CARD gift")
        assert "asks for secrecy:" in box.type("list find scam secrecy")
        assert "more fit" in box.type("list find scam e").splitlines()[-1]
        assert "Nothing in" in box.type("list find scam purple elephant")
        assert box.type("list find scam *").count("\n") > len(find_list("scam", {}).entries)
        box.type("save")
    assert checked in tipring("check", "--config", box.path).stdout.replace("! no line uses it\n", "")


def test_one_text_may_stand_for_a_list_of_exceptions(tmp_path):
    with Box(tmp_path, '[list.own]\nphrases = ["gift card"]\nexcept = "no gift card"\n') as box:
        for command, left in [("remove own no gift card", ()), ("except own a card", ("no gift card", "a card"))]:
            assert "error" not in box.type(f"reload\nlist {command}")
            assert box.control.config.lists["own"].exceptions == left
