"""Saving or rescuing a config neither shows a secret nor mistakes one for another."""

import stat
import tomllib

import pytest

from appliance.service.config import load_config
from appliance.service.config.rescue import rescue
from appliance.service.config.saving import save_config

WEB, CONSOLE = (f"scrypt1$salt${digit * 64}" for digit in "12")
SIP = '[[line]]\nname = "a"\nsource = "sip:5070"\nusername = "100"\n'


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        (SIP, 0o644),
        (f'{SIP}password = "s3cret"', 0o640),
        ('[mqtt]\nurl = "mqtt://broker"\ncommand_secret = "s3cret"', 0o640),
        ('[[webhook]]\nurl = "https://example.com/s3cret"', 0o640),
        (f'[web]\npassword_hash = "{WEB}"', 0o640),
        (f'[console]\npassword_hash = "{CONSOLE}"', 0o640),
    ],
)
def test_a_file_with_any_secret_is_closed_to_other_users(tmp_path, text, mode):
    (path := tmp_path / "tipring.toml").write_text(text)
    path.chmod(0o644)
    save_config(load_config(path))
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize(
    "web", [f'[web]\npassword_hash = "{WEB}"', f"[web\npassword_hash = {WEB}", f'web.password_hash = "{WEB}"']
)
@pytest.mark.parametrize("own", ["", f'password_hash = "{CONSOLE}"', f'pasword_hash = "{CONSOLE}'])
def test_a_rescued_console_does_not_get_the_pages_password(tmp_path, web, own):
    (path := tmp_path / "tipring.toml").write_text(f'state_dir = "s"\nwrong = 1\n{web}\n[console]\nport = "p"\n{own}\n')
    config, draft, _ = rescue(path)
    assert config.console.password_hash == tomllib.loads(draft)["console"].get("password_hash")
    assert config.console.password_hash == (CONSOLE if own else None)
