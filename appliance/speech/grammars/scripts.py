"""Runs script tags by W3C SISR 1.0 in QuickJS, which is given no way to reach a file or the network."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import quickjs

from appliance.speech.grammars.marks import Kind, Mark, built_in_value, text_of
from appliance.speech.grammars.rules import FileScripts, Origin, Tag

MAX_SECONDS = 0.2
MAX_MEGABYTES = 16
MAX_VALUE_CHARACTERS = 10_000

# `uses` has each use of a rule after those that it refers to. Names that no script declares come to `__older`, which
# knows `$`, `$$` and `$rule`, and in a loose file takes any other for a property of `out`, or else for a rule.
_RUN = r"""
var __at, __use, __values = [], __scopes = {};
const __older = loose => new Proxy({}, {
  has: (_, name) => !(name in globalThis),
  get(_, name) {
    if (typeof name != "string") return;
    if (__use && name[0] == "$")
      return name == "$" ? __use.get() : name == "$$" ? __use.rules.latest() : __use.rules[name.slice(1)];
    if (!(loose && __use)) throw new ReferenceError(name + " is not defined");
    return name in Object(__use.get()) ? __use.get()[name] : __use.rules[name];
  },
  set(_, name, value) {
    if (__use && name == "$") __use.set(value);
    else if (!loose) throw new ReferenceError(name + " is not declared");
    else (__use ? __use.get() : globalThis)[name] = value;
    return true;
  },
});
const __open = new Function("__names", `with (__names) return function (__header) {
  for (__at of __header) eval(__at[2]);
  return function (out, rules, meta, __steps) {
    __use = {rules, get: () => out, set: value => out = value};
    for (var __step of __steps) if (__step.call) __step(); else eval((__at = __step)[2]);
    return out;
  };
}`);
function __run(uses, files, score) {
  for (const {file, text, steps} of uses) {
    let latest, about;
    const rules = Object.create({latest: () => latest});
    const meta = Object.create({latest: () => about, current: () => ({text, score})});
    const refer = index => () => {
      rules[uses[index].name] = latest = __values[index];
      meta[uses[index].name] = about = {text: uses[index].text, score};
    };
    if (steps.every(step => typeof step == "number")) {
      __values.push(steps.length ? __values[steps.at(-1)] : text);
      continue;
    }
    const [loose, header] = files[file] ?? [false, []];
    __use = null;
    __scopes[file] ??= __open(__older(loose))(header);
    __values.push(__scopes[file]({}, rules, meta, steps.map(step => typeof step == "number" ? refer(step) : step)));
  }
  return JSON.stringify(__values.at(-1) ?? null, (_, value) =>
    value?.SWI_meaning ?? (value?._value !== undefined && Object.keys(value).length == 1 ? value._value : value));
}
"""


@dataclass
class _Use:
    name: str
    file: str
    first: int  # among the marks
    ends_with_outer: bool
    steps: list[int | tuple[str, int, str]] = field(default_factory=list)  # a use that it refers to, or a script
    last_steps: list[tuple[str, int, str]] = field(default_factory=list)


def check_syntax(tags: Iterable[Tag]) -> None:
    context = _context()
    for code, place in {tag.script: tag.place for tag in tags if tag.script and tag.place}.items():
        try:
            context.compile(code)
        except quickjs.JSException as error:
            line = re.search(r"<input>:(\d+)", str(error))
            place = place._replace(line=place.line + (int(line[1]) - 1 if line else 0))
            raise place.error(f"this tag is no ECMAScript: {_first_line(error)}") from error


def scripted_value(marks: Sequence[Mark], files: Mapping[str, FileScripts], score: float) -> Any:
    """Each answer gets a new engine, so nothing is left of the caller before. The UserError names the tag's line."""
    context, uses = _context(), _uses(marks)
    place = Origin(uses[-1]["file"])
    try:
        context.eval(_RUN)
        written = context.eval(f"__run(...{json.dumps([uses, files, score])})")
    except quickjs.JSException as error:
        cause = _first_line(error).replace("InternalError: interrupted", f"it ran for more than {MAX_SECONDS} s")
        context.set_memory_limit(-1)
        if at := re.fullmatch(r'\["(.*)",(\d+)\]', _last_tag(context)):
            place = Origin(json.loads(f'"{at[1]}"'), int(at[2]))
        raise place.error(f"the script failed: {cause}") from error
    if not isinstance(written, str) or len(written) > MAX_VALUE_CHARACTERS:
        raise place.error(f"the scripts' value is not JSON of at most {MAX_VALUE_CHARACTERS} characters")
    # Half of a surrogate pair is a string to ECMAScript, but cannot be stored or sent.
    return json.loads(json.dumps(json.loads(written), ensure_ascii=False).encode(errors="replace"))


def _last_tag(context: Any) -> str:
    try:
        return str(context.eval("JSON.stringify(__at.slice(0, 2))"))
    except quickjs.JSException:
        return ""


def _context() -> Any:
    context = quickjs.Context()
    context.set_time_limit(MAX_SECONDS)
    context.set_memory_limit(MAX_MEGABYTES << 20)
    return context


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]


def _uses(marks: Sequence[Mark]) -> list[dict[str, Any]]:
    done: list[dict[str, Any]] = []
    under_way: list[_Use] = []
    built_in = None
    for index, mark in enumerate(marks):
        if mark.kind is Kind.BUILT_IN_START:
            built_in = index
        elif mark.kind is Kind.BUILT_IN_END:
            value, built_in = built_in_value(marks[built_in : index + 1]), None
            under_way[-1].steps.append((*mark.place, f"out = {json.dumps(value)}"))
        elif mark.kind is Kind.TAG and built_in is None:
            under_way[-1].steps.append((*mark.place, f"out = {json.dumps(mark.text)}"))
        elif mark.kind is Kind.SCRIPT:
            under_way[-1].steps.append((*mark.place, mark.text))
        elif mark.kind is Kind.LAST_SCRIPT:
            under_way[-1].last_steps.insert(0, (*mark.place, mark.text))
        elif mark.kind in (Kind.RULE_START, Kind.LAST_RULE_START):
            under_way.append(_Use(mark.text, mark.place[0], index, mark.kind is Kind.LAST_RULE_START))
        while mark.kind is Kind.RULE_END:
            use = under_way.pop()
            if under_way:
                under_way[-1].steps.append(len(done))
            text = text_of(marks[use.first : index])
            done.append({"name": use.name, "file": use.file, "text": text, "steps": [*use.steps, *use.last_steps]})
            if not use.ends_with_outer:
                break
    return done
