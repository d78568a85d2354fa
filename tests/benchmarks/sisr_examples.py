"""Runs the examples in the SISR 1.0 Recommendation: python -m tests.benchmarks.sisr_examples INDEX_HTML

That is https://www.w3.org/TR/2007/REC-semantic-interpretation-20070405/, which Debian 11 has in w3-recs.
"""

import html
import re
import sys
import tempfile
from pathlib import Path

from appliance.errors import UserError
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import load_model
from tests.rig.grammars import typed

FAILS = "a run-time error"
ORDER = "I would like a coca cola and three large pizzas with pepperoni and mushrooms"
DRINK = {"liquid": "coke", "drinksize": "medium"}
PIZZA = {"pizzasize": "large", "topping": ["pepperoni", "mushrooms"]}
B, C = {"x": 2}, {"x": 3}
# For the rules that a fragment refers to, and does not define.
STAND_INS = {name: f"out.x = {x}" for name, x in zip("abcde", (1, 2, 3, 5, 7), strict=True)} | {"city": "out.name = 1"}
# By the numbers of its <pre> blocks, from 0: what is said, and the value that the text gives or implies.
EXAMPLES = {
    (2, 3, 4, 5): {"yes": "yes", "you bet": "yes", "oui": "yes", "no way": "no"},
    (10,): {said: {"drinksize": "medium", "type": "coke"} for said in ("coke", "medium coke")},
    (12, 13): {"no": "no"},
    (14,): {"coca cola": "coca cola"},
    (15,): {"coca cola": "coke", "pepsi": "pepsi"},
    (16,): {"I want to fly to Boston": "BOS"},
    (17,): {"I want to fly from Chicago to Boston": "BOS"},
    (18,): {"I want to fly from Chicago to Rome": {"departure": "ORD", "arrival": "FCO"}},
    (19,): {"New York": "JFK"},
    (20, 21): {"turn the heating off": {"o": "airco", "s": "0"}},
    (24, 25): {"t2 t3 t5 t5": "tag1"},
    (28, 29): {"from city to city": {"fromcity": 1, "tocity": "city"}},
    (31, 32): {"b": B, "b b": B},
    (34, 35): {"b e": {}, "b c e": {"x": C}},
    (37, 38): {"foo boo boo boo": {"y": 4}, "foo bar foo boo": {"y": 5}},
    (41, 45, 56, 57): {"b c": {"x": 5}},
    (42,): {"b c": FAILS},
    (43,): {"b c": {"x": 5}, "c": FAILS},
    (44,): {"b c": {"x": 5}, "c": C},
    (46,): {"b c": {"x": None}},  # it adds to undefined, and JSON has no NaN
    (47,): {"b d c": {"x": "[object Object]3"}},
    (48,): {"b": FAILS, "c": FAILS},
    (49, 54): {"b": B, "c": C},
    (50,): {"b a c": {"x": 5}, "a b c": {"x": 5}},
    (51,): {"b d": FAILS},
    (52,): {"b d": {"x": 10}, "c e": {"x": 21}},
    (53,): {"b": B, "c": FAILS},
    (55,): {"b": B, "b c": {"x": 5}},
    (58,): {"4 0 7": {"ds": "407"}},
    (59,): {"b c": C},
    (60,): {"c b": B},
    (61,): {"b c": None},
    (62, 63): {"a b": B, "a c": C},
    (64, 65): {"a b": B, "a": {"x": 1}},
    (66, 67): {"a a": {"x": 1}},
    (77,): {ORDER: {"drink": DRINK, "pizza": PIZZA | {"number": 3}}},  # its tag has a number; the text has "3"
    (78,): {ORDER: {"drink": DRINK, "pizza": PIZZA | {"number": "3"}}},
    (79, 80): {"zero": 0, "nineteen": 19, "ninety nine thousand and nine hundred and forty one": 99941},
}


def whole_grammar(block):
    """One comment in the Recommendation lacks its `!`, and one grammar is named by an address on the web."""
    block = block.strip().replace("<-- ", "<!-- ").replace("http://www.example.com/places.grxml", "19")
    names = re.findall(r'<rule id="(\w+)"|\$(\w+) =', block)
    if not (names and block.startswith(("<rule", "$"))):
        return block
    root, *_ = defined = ["".join(name) for name in names]
    missing = {name: tag for name, tag in STAND_INS.items() if name not in defined}
    if block.startswith("$"):
        rules = "".join(f"${name} = {name} {{{tag}}};" for name, tag in missing.items())
        return f"#ABNF 1.0;\nlanguage en; tag-format <semantics/1.0>; root ${root};\n{block}{rules}"
    rules = "".join(f'<rule id="{name}">{name}<tag>{tag}</tag></rule>' for name, tag in missing.items())
    if root == "drink":
        return f'<grammar root="drink" tag-format="semantics/1.0-literals">{block}</grammar>'
    return f'<grammar root="{root}" tag-format="semantics/1.0">{block}{rules}</grammar>'


def value_of(grammar, said):
    try:
        return typed(grammar, said)
    except UserError:
        return FAILS


def main(page, folder):
    for number, block in enumerate(re.findall(r"<pre[^>]*>(.*?)</pre>", page.read_text(), re.DOTALL)):
        (folder / str(number)).write_text(whole_grammar(html.unescape(re.sub("<[^>]*>", "", block))))
    model, right, total = load_model(), 0, 0
    for numbers, cases in EXAMPLES.items():
        for number in numbers:
            grammar = read_grammar(model, [str(number)], folder)
            for said, expected in cases.items():
                total += 1
                if (value := value_of(grammar, said)) == expected:
                    right += 1
                else:
                    print(f"block {number}, {said!r}: {value!r}, not {expected!r}")
    print(f"{right} of {total} values, in {sum(map(len, EXAMPLES))} examples")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
