"""What grammars hold, and how their mistakes are told."""

import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.errors import UserError
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.grammars.review import warnings_of
from tests.rig.grammars import typed, values

HEAD = "#ABNF 1.0 UTF-8;\nlanguage en; root $r;\n"
REQUIRED = ('xmlns="http://www.w3.org/2001/06/grammar"', 'version="1.0"', 'xml:lang="en"')


def xml(rules, attributes=""):
    return f'<grammar {" ".join(REQUIRED)} root="r" {attributes}>\n{rules}</grammar>'


def rule(content):
    return xml(f'<rule id="r">{content}</rule>')


@pytest.fixture(scope="module")
def read(en, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grammars")

    def read(text, name="g", **others):
        for file, content in (others | {"g": text}).items():
            (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_grammar(en, [name], folder)

    return read


@pytest.mark.parametrize(
    ("abnf", "content", "expected"),
    [
        ("call [the] desk", 'call <item repeat="0-1">the</item> desk', {"call desk", "call the desk"}),
        (
            '"New  York" | Rome',
            "<one-of><item><token>New York</token></item><item>Rome</item></one-of>",
            {"New York", "Rome"},
        ),
        ("go<2-3 /0.7/>", '<item repeat="2-3" repeat-prob=".7">go</item>', {"go go", "go go go"}),
        (
            "up $NULL | down $VOID",
            '<one-of><item>up<ruleref special="NULL"/></item><item>down<ruleref special="VOID"/></item></one-of>',
            {"up"},
        ),
        ("/* one */ up // two\n , down<0>", "<!-- one --><example>two</example>up , <item/>", {"up"}),
        ("“R&D” 21st", "“R&amp;D” 21st", {"R&D 21st"}),
    ],
)
def test_both_forms_hold_the_same_sentences(read, abnf, content, expected):
    assert set(values(read(f"{HEAD}$r = {abnf};"))) == set(values(read(rule(content)))) == expected


def expansions():
    """Each as ABNF, and as a regular expression over the words' initials."""

    def combined(inner):
        repeats = st.sampled_from(
            [("0-1", "?"), ("0-", "*"), ("1-", "+"), ("2", "{2}"), ("1-2", "{1,2}"), ("2-", "{2,}")]
        )
        return (
            st.builds(lambda a, b: (f"{a[0]} {b[0]}", a[1] + b[1]), inner, inner)
            | st.builds(lambda a, b: (f"({a[0]} | /2/ {b[0]})", f"({a[1]}|{b[1]})"), inner, inner)
            | st.builds(lambda a, n: (f"({a[0]})<{n[0]}>", f"({a[1]}){n[1]}"), inner, repeats)
        )

    leaves = [("up", "u"), ("down", "d"), ("$NULL", ""), ("$VOID", "x"), ("{tag}", ""), ("$more", "u+d")]
    return st.recursive(st.sampled_from(leaves), combined, max_leaves=6)


@settings(max_examples=60)
@given(expansions())
def test_a_grammar_holds_what_its_regular_expression_does(read, expansion):
    grammar = read(f"{HEAD}$r = stop | {expansion[0]}; $more = up $more | up down;")
    for words in (words for size in range(1, 5) for words in product(("up", "down"), repeat=size)):
        assert bool(typed(grammar, " ".join(words))) == bool(
            re.fullmatch(expansion[1], "".join(word[0] for word in words))
        )


def test_sentences_share_what_they_begin_with(read):
    grammar = read(f"{HEAD}$r = john smith | /2/ john brown | $title smith | $title brown; $title = doctor;")
    assert sorted(arc.word.text for arc in grammar.graph.arcs if arc.source == 0 < arc.target) == ["doctor", "john"]


def test_the_value_is_the_outermost_last_tag_or_else_the_text(read):
    rules = """$r = $city | to $city please | {home} from $city | one {1} two {!{ {2} }!} | plain words
                  | script {out = "s";};
               $city = rome {FCO};"""
    assert values(read(HEAD + rules)) == {
        "rome": "FCO",
        "to rome please": "FCO",
        "from rome": "home",
        "one two": "{2}",
        "plain words": "plain words",
        "script": "s",
    }


def test_rules_come_from_other_files_of_either_form(read):
    others = {
        "my cities.grxml": xml('<rule id="r">rome</rule><rule id="far" scope="public">perth<tag>PER</tag></rule>')
    }
    grammar = read(f"{HEAD}$r = $<my%20cities.grxml> | $<file:my cities.grxml#far>~<application/srgs+xml>;", **others)
    assert values(grammar) == {"rome": "rome", "perth": "PER"}
    assert values(read(f"{HEAD}$r = up; public $other = down;", "g#other")) == {"down": "down"}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff#ABNF 1.0 ISO-8859-1;\r\n\r\n  $r =  José ;  \r\n".encode(),
        "#ABNF 1.0 ISO-8859-1;\nmeta 'a' is 'b=\"c\";';\n$r = José;".encode("latin-1"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>\n{rule("José")}'.encode("latin-1"),
        "#ABNF 1.0 UTF-16;\n$r = José;".encode("utf-16"),
        f'<?xml version="1.0" encoding="UTF-16BE"?>\n{rule("José")}'.encode("utf-16-be"),
        "#JSGF V1.0 ISO8859-1 en;\ngrammar g; public <r> = José;".encode("latin-1"),
        f'\n<?xml version="1.0"?><!DOCTYPE grammar SYSTEM "grammar.dtd">{rule("José")}'.encode(),
    ],
)
def test_a_file_as_people_save_it(read, saved):
    assert set(values(read(saved))) == {"José"}


DOUBLING = "$r = $r0;" + "".join(f"$r{n} = $r{n + 1} $r{n + 1};" for n in range(25))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"{HEAD}$r = up\n$s = down;", 4, "lack its `;`"),
        (f"{HEAD}$r = (up;", 3, "expected `)`"),
        (f"{HEAD}$r = up | ;", 3, "expected a word"),
        (f"{HEAD}$r = up;\n\n$unused = $typo;", 5, "no rule $typo"),
        (f"{HEAD}$r = up;\n$r = down;", 4, "already defined on line 3"),
        (f"{HEAD}$r = up*;", 3, "write <0->"),
        (f"{HEAD}$r = up<3-2>;", 3, "ends before it starts"),
        (f"{HEAD}$r = /-1/ up | down;", 3, "weight must be"),
        (f"{HEAD}$r = up\n | 東京;", 4, "cannot be pronounced"),
        (f"{HEAD}$r = $r up | up;", 3, "only right recursion"),
        (f"{HEAD}$r = up $VOID;", 3, "no sentence"),
        (f"{HEAD}$r = up {{\nout.x = = 1}};", 4, "this tag is no ECMAScript"),
        (f"{HEAD}mode dtmf; $r = up;", 3, "'up' is not a key"),
        (f"{HEAD}root $s;", 3, "the root is declared twice"),
        (f"{HEAD}$r = $<builtin:dtmf/digits>;", 3, "voice and dtmf cannot be mixed"),
        (f"{HEAD}$r = up $<g>~<application/srgs+xml>;", 3, "is in ABNF, not application/srgs+xml"),
        (f"{HEAD}base <http://grammars.invalid/>; $r = $<g>;", 3, "nothing is ever fetched"),
        (rule(" "), 2, "$r is empty"),
        (f"{HEAD}lexicon <words.pls>;", 3, "lexicon is not supported"),
        ("#ABNF 1.0;\nlanguage fr-CA; $r = oui;", 2, "language fr-CA is not supported"),
        ("#ABNF 1.0;/* */\n$r = up;", 1, "alone on its line"),
        ("#ABNF 1.0;\npublic $r = up [$<g>];", 2, "g has no root rule"),
        *((f"<!DOCTYPE grammar>{rule('up').replace(each, '')}", 1, "<grammar> lacks") for each in REQUIRED),
        (rule("<one-of><item>up</item><tag>1</tag></one-of>"), 2, "a <tag> belongs inside"),
        (f"{HEAD}$r = $<builtin:colour>;", 3, "builtin:colour is not supported"),
        (f"{HEAD}$r = $<http://grammars.invalid/g>;", 3, "nothing is ever fetched"),
        (f"{HEAD}$r = $<absent.abnf>;", 3, "no such file"),
        (f"{HEAD}$r = $<g#s>; $s = up;", 3, "$s is private"),
        (f"{HEAD}$r = up<1001>;", 3, "limit of 1000"),
        (f"{HEAD}$r = {'(' * 5000};", 3, "limit of 100"),
        (f"{HEAD}$r = up{'<1>' * 5000};", 3, "limit of 100"),
        (f"{HEAD}{DOUBLING} $r25 = $VOID;", 3, "limit of 200000 items"),
        ("#JSGF V1.0;\ngrammar g;\npublic <r> = <typo>;", 3, "no rule <typo>"),
        ("up\ndown\n", 1, "starts with `#ABNF 1.0;`"),
        (rule("\n<item>up</rule>"), 3, "mismatched tag"),
        (rule("<count>up</count>"), 2, "<count> is not supported"),
        (rule('<item repeats="2">up</item>'), 2, "repeats of <item> is not supported"),
        (rule("<one-of>up</one-of>"), 2, "cannot stand directly in <one-of>"),
        (rule("up\n\n東京"), 4, "cannot be pronounced"),
        (rule("<item>" * 5000), 2, "limit of 100"),
        (f'<!DOCTYPE grammar [<!ENTITY e SYSTEM "g">]>{rule("&e;")}', 1, "entities"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_told_with_its_file_and_line(read, text, line, cause):
    with pytest.raises(UserError, match=f"/g, line {line}: .*{re.escape(cause)}"):
        read(text)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*'$;=|()[]<>{}/"!#- \n', "$r", "up", "1", "$NULL", "root", "<item>", "</item>"])))
def test_any_text_is_a_grammar_or_a_clear_error(read, pieces):
    for text in (f"{HEAD}$r = {''.join(pieces)};", rule("".join(pieces))):
        try:
            outcome = bool(read(text).graph.arcs)
        except UserError as error:
            outcome = "/g, line " in str(error)
        assert outcome


def test_references_count_from_the_base(en, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/cities").write_text(f"{HEAD}$r = rome;")
    for text in (
        f"{HEAD}base <./lists/>; meta 'base' is 'elsewhere/'; $r = $<cities>;",
        f"{HEAD}meta 'base' is 'lists/index'; $r = $<cities>;",
        xml('<meta name="base" content="lists/"/><rule id="r"><ruleref uri="cities"/></rule>'),
        xml('<rule id="r"><ruleref uri="cities"/></rule>', 'xml:base="lists/"'),
    ):
        (tmp_path / "g").write_text(text)
        assert values(read_grammar(en, ["g"], tmp_path)) == {"rome": "rome"}


def test_jsgf_offers_all_its_public_rules(read):
    polite = "#JSGF V1.0; grammar com.acme.polite; public <please> = please | kindly; public <bye> = good bye;"
    main = """#JSGF v1.0 en; /** A test. */ grammar main; import <com.acme.polite.*>;
              public <go> = [<please>] (/2/ "New York" {NY} | /1/ rome {a\\}b}) <NULL>;
              public <stop> = stop+ now* | <polite.bye>;"""
    grammar = read(main, **{"polite.gram": polite})
    said = ("kindly new york", "rome", "stop stop", "good bye", "now")
    assert [typed(grammar, words) for words in said] == ["NY", "a}b", "stop stop", "good bye", None]


def test_a_grammar_of_keys(read):
    grammar = read(f'{HEAD}mode dtmf; $r = 12 star "#" | 9 {{operator}} | 0 $<builtin:digits?length=2>;')
    assert [typed(grammar, keys, keyed=True) for keys in ("12*#", "9", "047", "12")] == ["12*#", "operator", "47", None]


def test_what_applications_leave_out_is_a_warning(read, en, tmp_path):
    grammar = read('<grammar root="r"><rule id="r"><one-of><token>up</token></one-of></rule></grammar>')
    assert (values(grammar), len(grammar.lapses)) == ({"up": "up"}, 4)
    (tmp_path / "g").write_text("#ABNF 1.0;\n$r = up;")
    assert "declares no language" in read_grammar(en, ["g"], tmp_path).lapses[0]
    with pytest.raises(UserError, match="line 1: it declares no language"):
        read_grammar(en, ["g"], tmp_path, needs_language=True)


def test_the_review_tells_of_overwritten_tags_and_lapses(read):
    grammar = read(f"{HEAD}$r = $size $drink | $size please {{own}};\n$size = large {{L}};\n$drink = oui!fr {{T}};")
    assert [warning.rpartition("/g")[2] for warning in warnings_of(grammar, None)] == [
        ": its words in fr are pronounced as en; give them their phones",
        ", line 5: the tag {T} overwrites {L}; a script can keep both",
    ]
