import tomllib

import pytest

from appliance.box.dropped_files import take_up

OLD = '# Ours.\nname = "old"\n\n[console]\nport = "/dev/serial0"\npassword_hash = "scrypt1$00$00"\n'
NEW = 'name = "new"\n\n[list.scam]\nfile = "lists/scam.txt"\n'


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def config(tmp_path):
    (tmp_path / "tipring.toml").write_text(OLD)
    return tmp_path / "tipring.toml"


def boot(card, config):
    return "\n".join(take_up(card, config, lambda function, *arguments: function(*arguments)))


def test_a_config_from_notepad_is_taken_up_with_its_files_and_keeps_a_console(card, config):
    (card / "Tipring.toml.txt").write_text(NEW, "utf-8-sig", newline="\r\n")
    (card / "tipring-files/lists").mkdir(parents=True)
    (card / "tipring-files/lists/scam.txt").write_text("gift card\n")
    assert "it is now the config" in boot(card, config)
    assert config.read_text() == f'{NEW}\n[console]\nport = "/dev/serial0"\n'
    assert not list(card.iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"nmae = 1", "nmae"), (b"[[line", "TOML"), (NEW.encode(), "scam.txt"), (b"\xff\xfea\0", "UTF-8")],
)
def test_a_wrong_config_changes_nothing(card, config, data, cause):
    (card / "tipring.toml").write_bytes(data)
    assert cause in boot(card, config).partition("is not taken up")[2]
    assert config.read_text() == OLD
    assert (card / "tipring.toml").exists()


def test_the_password_is_reset_once_and_the_rest_stays(card, config):
    (card / "reset-password").touch()
    boot(card, config)
    assert config.read_text().startswith("# Ours.")
    assert tomllib.loads(config.read_text()) == {"name": "old", "console": {"port": "/dev/serial0"}}
    assert not list(card.iterdir())


def test_the_password_is_reset_in_a_damaged_config_too(card, config):
    config.write_text(OLD + "baud = fast\n")
    (card / "reset-password").touch()
    boot(card, config)
    assert tomllib.loads(config.read_text()) == {"name": "old", "console": {"port": "/dev/serial0"}}
