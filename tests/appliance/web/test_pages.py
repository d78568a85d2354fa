import html
import io
import json
import re
import tomllib
import zipfile
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.rig.box import LINE
from tests.rig.receivers import WebServer
from tests.rig.speech import PROMPTS
from tests.rig.waiting import wait_until
from tests.rig.web import PASSWORD, WebBox, chromium, look_like

CLIP = PROMPTS / "auth-thankyou.wav"
MARKUP = "\"'><img src=x id=injected>"
PATHS = ["/", "/calls", "/calls/1", "/phrases", "/list?name=scam", "/mistakes", "/callers", "/settings"]


@pytest.fixture
def box(tmp_path):
    with WebBox(tmp_path, f"name = {json.dumps(MARKUP)}\n{LINE}") as box:
        hits = [("gift card", 0.97), ("operator", 0.55), (MARKUP, 0.7)]
        box.call("a", *hits, caller="2025550199", name=MARKUP + "W" * 60, alert="scam", clip=CLIP)
        box.call("b", ("operator", 0.9), caller="2025550123")
        yield box


def said(response):
    return html.unescape(re.search(r'class="notice.*?>(.*?)</p>', response.text)[1])


def saved(box):
    return tomllib.loads(Path(box.path).read_text())


def test_edits_are_checked_and_saved(box):
    box.log_in()
    assert "too short" in said(box.post("/phrases/add", line="*", text="no"))
    assert "Added" not in said(refused := box.post("/phrases/add", line="*", text="(a|b", back="/phrases"))
    assert 'value="(a|b"' in refused.text
    box.post("/phrases/remove", line="home", phrase="no")
    box.post("/lists/add", name="a.b/c", text="wire transfer")
    box.post("/lists/add", name="a.b/c", text="no wire transfer", exception="yes")
    box.post("/lists/alert", name="a.b/c", alert="1")
    box.post("/lists/use", name="a.b/c", line="home", used="yes")
    assert "no wire transfer" in box.get("/list?name=a.b/c").text
    assert "telephone number" in said(box.post("/callers/add", kind="known", text="granny"))
    box.post("/callers/add", kind="known", text="202 555 0123")
    box.post("/settings", timezone="", clips="on")
    config = saved(box)
    assert config["line"][0]["phrases"] == ["operator", "gift card"]
    assert config["list"] == {"a.b/c": {"phrases": ["wire transfer"], "except": ["no wire transfer"], "alert": 1}}
    assert (config["callers"]["known"], config["clips"]) == (["202 555 0123"], {"enabled": True})
    assert "I know them" not in box.get("/calls/2").text

    backup = box.get("/backup").content
    box.post("/callers/remove", number="202 555 0123")
    assert not saved(box)["callers"]["known"]
    assert "Restored" in said(box.post("/restore", files={"backup": backup + b" " * 100_000}))
    assert saved(box) == config


def test_a_notification_is_added_tested_and_removed(box):
    box.log_in()
    assert "nobody" in said(box.post("/test"))
    with WebServer() as server:
        for token in ("s3cret", "other"):
            page = box.post(
                "/receivers/add", kind="webhook", url=f"http://127.0.0.1:{server.port}/{token}", back="/settings"
            )
        assert "s3cret" not in page.text
        assert "was sent" in said(box.post("/test"))
        assert server.taken[0].json["test"]
        first = re.search(r'name="receiver" value="(.*?)"', page.text)[1]
        box.post("/receivers/events", receiver=first, events=["alert", "phrase"])
        assert saved(box)["webhook"][0]["events"] == ["alert", "phrase"]
        for _ in ("a double click", "removes only one"):
            box.post("/receivers/remove", receiver=first)
        assert [each["url"][-5:] for each in saved(box)["webhook"]] == ["other"]


def test_a_caller_whom_a_file_blocks_is_not_said_to_be_known(tmp_path):
    (tmp_path / "spam.txt").write_text("202-555-0199\n")
    with WebBox(tmp_path, '[callers]\nblocked_files = ["spam.txt"]\n') as box:
        box.log_in()
        assert "is still blocked" in said(box.post("/callers/add", kind="known", text="202 555 0199"))


def test_many_lines_and_phrases_are_chosen_from(tmp_path, monkeypatch):
    monkeypatch.setattr("appliance.web.pages.MOST_SHOWN", 1)
    lines = (LINE.replace("home", f"desk {n}").replace(":9", f":{n}") for n in range(1, 7))
    with WebBox(tmp_path, "".join(lines)) as box:
        box.log_in()
        first, found = box.get("/phrases").text, box.get("/phrases?line=desk+5&search=GIFT").text
    assert re.findall(r"On <bdi>(.*?)<|“<bdi>(.*?)<", first) == [("desk 1", ""), ("", "operator")]
    assert "finds the other 1" in first
    assert re.findall(r"On <bdi>(.*?)<|“<bdi>(.*?)<", found) == [("desk 5", ""), ("", "gift card")]


def test_clips_and_labels(box):
    box.log_in()
    assert box.get("/audio/2", headers={"Range": "bytes=0-3"}).content == b"RIFF"
    box.post("/mark", number=3, wrong="yes")
    with zipfile.ZipFile(io.BytesIO(box.get("/labels").content)) as archive:
        wrong, *right = map(json.loads, archive.read("labels.jsonl").splitlines())
        assert (wrong["phrases"], len(right), archive.read(wrong["file"])) == ([], 2, CLIP.read_bytes())


def test_in_a_browser(box):
    def press(words):
        """With Tab and Enter alone."""
        for _ in range(60):
            ActionChains(browser).send_keys(Keys.TAB).perform()
            if run(f"return document.activeElement.innerText.includes({json.dumps(words)})"):
                return enter()
        pytest.fail(f"the keyboard does not reach {words}")

    def enter(text=""):
        run("window.old = true")
        ActionChains(browser).send_keys(text + Keys.ENTER).perform()
        wait_until(lambda: run("return !window.old && document.readyState == 'complete'"))

    def shown():
        return run("return document.body.innerText")

    with chromium() as browser:
        run = browser.execute_script
        look_like(browser, 360, 740, "dark")
        browser.get(box.url)
        wait_until(lambda: run("return document.activeElement.type") == "password")
        enter(PASSWORD)
        box.call("c", ("just now", 0.9))
        wait_until(lambda: "just now" in shown())
        press("Alert: scam")
        assert MARKUP in shown()
        run("document.querySelector('audio').load(); document.querySelector('audio').preload = 'auto'")
        wait_until(lambda: run("return document.querySelector('audio').duration"))
        browser.get(f"{box.url}/calls/1")
        press("Block them")
        assert saved(box)["callers"]["blocked"] == ["2025550199"]
        browser.get(f"{box.url}/calls/1?again#m3")
        press("Mark wrong")
        assert "Undo mark" in shown()
        browser.get(f"{box.url}/mistakes")
        press("Use 0.56")
        assert saved(box)["thresholds"] == {"operator": 0.56}

        unnamed = "[...document.querySelectorAll('input:not([type=hidden]), select')].some(e => !e.labels.length)"
        for path in PATHS:
            browser.get(box.url + path)
            assert run(f"return !document.getElementById('injected') && !{unnamed}"), path
            for look in ((1280, 800, "light"), (360, 740, "dark")):
                look_like(browser, *look)
                assert run("return document.documentElement.scrollWidth <= innerWidth"), path
        assert [entry for entry in browser.get_log("browser") if entry["level"] != "DEBUG"] == []
