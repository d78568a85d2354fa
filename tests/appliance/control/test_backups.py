import shutil
import tomllib
from pathlib import Path

import pytest

from appliance.control import backup_file
from appliance.control.backup_file import Backup, pack, unpack
from appliance.control.backups import make_backup, restore_backup
from appliance.errors import UserError
from tests.rig.box import LINE, Box
from tests.rig.mosquitto import make_certificate

DIALOGS = Path(__file__).parents[3] / "examples/dialogs"
GRAMMAR = "#ABNF 1.0;\nroot $name;\npublic $name = john | $<more.abnf#more>;\n"
MORE = "#ABNF 1.0;\nroot $more;\npublic $more = mary;\n"


def test_a_backup_is_restored_on_another_box_which_stays_itself(tmp_path):
    (old := tmp_path / "old/lists").mkdir(parents=True)
    (old / "mine.txt").write_text("wire transfer\n")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "names.abnf").write_text(GRAMMAR)
    (elsewhere / "more.abnf").write_text(MORE)
    make_certificate(elsewhere, "ca")
    config = f'name = "old"\n# why\n{LINE}lists = ["mine"]\ngrammar = "{elsewhere}/names.abnf"\n'
    config += '[list.mine]\nfile = "lists/mine.txt"\n[web]\nport = 1\n'
    config += '[[webhook]]\nurl = "https://127.0.0.1:9/token"\nca_file = "../elsewhere/ca.pem"\n'
    with Box(tmp_path / "old", config) as box:
        box.type("set console.password old-password\nphrase add home unsaved words")
        text = box.type("backup")
    assert "old-password" not in unpack(text).config
    shutil.rmtree(elsewhere)
    shutil.rmtree(tmp_path / "old")
    with Box(tmp_path / "new", 'name = "new"\n[web]\nport = 2\n') as box:
        before = box.path.read_text()
        assert "Restored the config of old" in box.type(f"restore\ntipring> backup\n{text}")
        config = box.control.config
        assert (config.box.name, config.web.port, config.box.state_dir) == ("new", 2, box.state_dir)
        assert config.console.password_hash is None
        assert config.lines[0].phrases == ("operator", "gift card", "unsaved words", "wire transfer")
        assert config.reporting.outputs[0].ca_file.is_file()
        assert "# why" in box.path.read_text()
        assert box.path.with_name("tipring.toml.before-restore").read_text() == before
        assert unpack(make_backup(box.control).text).files == unpack(text).files


def test_a_dialog_comes_with_its_grammar(tmp_path):
    shutil.copytree(DIALOGS, tmp_path / "box/dialogs")
    with Box(tmp_path / "box", f'{LINE}dialog = "dialogs/directory.toml"\n') as box:
        assert set(unpack(make_backup(box.control).text).files) == {"dialogs/directory.toml", "dialogs/directory.abnf"}


def naming(name):
    return pack(Backup("old", f'[list.mine]\nfile = "{name}"\n', {name: b"gift card\n"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "not a tipring backup"),
        (naming("a.txt")[:200], "cut short"),
        (naming("a.txt")[:120] + naming("a.txt")[200:], "damaged"),
        (pack(Backup("old", "name = ", {})), "not valid TOML"),
        (pack(Backup("old", f"{LINE}threshold = 7\n", {})), "cannot be used here.*threshold"),
        (naming("../a.txt"), "outside"),
        (naming("state/a.txt"), "take the place"),
    ],
    ids=lambda value: value[:12],
)
def test_a_wrong_backup_changes_nothing(tmp_path, text, message):
    with Box(tmp_path / "box") as box:
        before = box.path.read_text()
        with pytest.raises(UserError, match=message):
            restore_backup(box.control, text)
        assert box.path.read_text() == box.control.config.text == before
        assert not list(tmp_path.rglob("a.txt"))


def test_only_files_that_the_config_names_are_written(tmp_path):
    with Box(tmp_path) as box:
        restore_backup(box.control, pack(Backup("old", 'name = "old"\nmodel = "en-gaussian"\n', {"stray": b"x"})))
        assert not (tmp_path / "stray").exists()
        assert "name" not in tomllib.loads(box.path.read_text())


def test_later_versions_and_large_backups_are_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(backup_file, "VERSION", 2)
        text = naming("a.txt")
    with pytest.raises(UserError, match="newer tipring"):
        unpack(text)
    with pytest.raises(UserError, match="50 MB"):
        unpack(pack(Backup("old", "", {"zeros": bytes(51 << 20)})))
