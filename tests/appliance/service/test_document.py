import random
import tomllib

import pytest

from appliance.service.config.document import Document, append_to_list

TEXT = """\
# The front office.
name = "office"  # in topics

# Reception.
[[line]]
name = "a"
phrases = [
    "operator",  # the usual
]

# The fax.
[[line]]
name = "b"

# The broker.
[mqtt]
url = "mqtt://old"  # for now

# The port.
[serial]
port = "x"
"""


def test_each_comment_stays_with_what_it_was_written_for():
    document = Document(TEXT)
    document.item("line", 0)["threshold"] = 0.7
    document.table("mqtt")["url"] = "mqtt://new"
    append_to_list(document.item("line", 0), "phrases", "help")
    document.add_item("line", {"name": "c"})
    text = document.as_string()
    assert '"operator",  # the usual\n    "help",\n]\nthreshold = 0.7\n\n# The fax.\n[[line]]' in text
    assert 'name = "b"\n\n[[line]]\nname = "c"\n\n# The broker.\n[mqtt]\nurl = "mqtt://new"  # for now\n' in text


@pytest.mark.parametrize("seed", range(40))
def test_edits_mean_what_they_say_and_keep_the_comments_above_tables(seed):
    chance, text, expected = random.Random(seed), TEXT, tomllib.loads(TEXT)
    for step in range(8):
        document, lines = Document(text), expected.get("line", [])
        match chance.randrange(6):
            case 0:
                document.add_item("line", {"name": f"n{step}"})
                expected["line"] = [*lines, {"name": f"n{step}"}]
            case 1 if lines:
                document.remove_item("line", index := chance.randrange(len(lines)))
                del lines[index]
                expected = {key: value for key, value in expected.items() if value != []}
            case 2 if lines:
                append_to_list(document.item("line", -1), "phrases", phrase := 'say "x"\\ ' * 6)
                lines[-1].setdefault("phrases", []).append(phrase)
            case 3 if "mqtt" in expected:
                document.remove_table("mqtt")
                del expected["mqtt"]
            case 4:
                document.table("list", f"a.{step}")["alert"] = 2
                expected.setdefault("list", {})[f"a.{step}"] = {"alert": 2}
            case 5:
                document.table()["workers"] = step
                expected["workers"] = step
        text = document.as_string()
        assert tomllib.loads(text) == expected
    assert all(line in text for line in TEXT.splitlines() if line.startswith("#"))
    assert "# The port.\n[serial]" in text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "line = []\n",
        'line = [{name = "a"}]\n',
        '[[line]]\nname = "a"',
        "mqtt.url = 'x'",
        "mqtt = {url = 'x'}",
        "a = '''\n[mqtt]\n'''\nb = [\n['line']\n]\n",
    ],
)
def test_other_ways_to_write_the_file(text):
    document = Document(text)
    document.add_item("line", {"name": "z"})
    document.item("line", -1)["threshold"] = 1
    document.table("mqtt")["username"] = "u"
    written = tomllib.loads(document.as_string())
    assert (written["line"][-1], written["mqtt"]["username"]) == ({"name": "z", "threshold": 1}, "u")


def test_lines_apart_from_each_other_keep_their_order():
    text = '[[line]]\nname = "a"\n\n# The broker.\n[mqtt]\nurl = "x"\n\n# The fax.\n[[line]]\nname = "b"\n'
    document = Document(text)
    document.item("line", 1)["threshold"] = 1
    assert document.as_string() == text + "threshold = 1\n"
