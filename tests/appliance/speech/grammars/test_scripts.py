import pytest

from appliance.errors import UserError
from appliance.speech.grammars.grammar import read_grammar
from tests.rig.grammars import typed

SISR = "tag-format <semantics/1.0>;"
NO = '$no = (no | nope) {out = "no"};'
DIGIT = "$d = one {out = 1} | two {out = 2};"


@pytest.fixture
def read(en, tmp_path):
    def read(rules):
        (tmp_path / "other").write_text(f"#ABNF 1.0; {SISR} root $o; {{var unit = 'kg'}}; $o = kilos {{out = unit}};")
        (tmp_path / "g").write_text(f"#ABNF 1.0;\nroot $r; {rules}")
        return read_grammar(en, ["g"], tmp_path)

    return read


@pytest.mark.parametrize(
    ("rules", "said", "value"),
    [
        (f"{SISR} $r = $no {{out = rules.latest()}}; {NO}", "nope", "no"),
        (f"{SISR} $r = $no {{out = rules.no}}; {NO}", "nope", "no"),
        (f'{SISR} $r = nope {{out.answer = "no"}};', "nope", {"answer": "no"}),
        ('tag-format <semantics-ms/1.0>; $r = {$._value = "no"} ah nope;', "ah nope", "no"),
        ('$r = ah nope {SWI_meaning="no";};', "ah nope", "no"),
        ("$r = $s {size = s.v; n = size + 1}; $s = big {v = 2};", "big", {"size": 2, "n": 3}),
        ('$r = $no $d {$.a = $no; $.b = $$ + 1}; $no = no {$ = "N"};' + DIGIT, "no two", {"a": "N", "b": 3}),
        (f"{SISR} $r = $d {{var n = rules.d}} $d {{out = 10 * n + rules.d}}; {DIGIT}", "two one", 21),
        (f"{SISR} $r = {{out = []}} ($d {{out.push(rules.d)}})<1->; {DIGIT}", "one two one", [1, 2, 1]),
        (f"{SISR} $r = $d {{out = '' + rules.d}} [$r {{out += rules.r}}]; {DIGIT}", "one two two", "122"),
        (f"{SISR} $r = $d | $d $r {{out = rules.d + rules.r}} {{out *= 2}}; {DIGIT}", "one two two", 18),
        (f"{SISR} $r = $s {{out = [meta.s.text, meta.current().text]}} x; $s = a b;", "a b x", ["a b", "a b x"]),
        (f"{SISR} $r = $s $t; $s = a {{out.x = 1}}; $t = b c;", "a b c", "b c"),
        (f"{SISR} {{var unit = 'g'}}; $r = $<other> {{out = unit + rules.latest()}};", "kilos", "gkg"),
        (f"{SISR} $r = $<builtin:date> {{out.on = rules.date}};", "may first", {"on": "????0501"}),
        (f"$r = {{out = []}} ($d {{out.push(rules.d)}})<2>; {DIGIT}", "two one", [2, 1]),
        (f"{SISR} $r = up {{out = 1}};", "up", "1"),
    ],
)
def test_the_value(read, rules, said, value):
    assert typed(read(rules), said) == value


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("out = missing", "ReferenceError: missing is not defined"),
        ("out = std.open('g')", "ReferenceError: std is not defined"),
        ("for (;;);", "it ran for more than"),
        ("out = 'x'.repeat(1e8) + 1; out.indexOf('y')", "out of memory"),
    ],
)
def test_a_script_that_fails_names_its_line_and_spoils_no_other_answer(read, script, cause):
    grammar = read(f"{SISR} $r = up {{out.n = 1}}\n | down {{{script}}};")
    with pytest.raises(UserError, match=f"/g, line 3: the script failed: .*{cause}"):
        typed(grammar, "down")
    assert typed(grammar, "up") == {"n": 1}
