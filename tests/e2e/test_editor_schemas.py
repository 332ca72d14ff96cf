"""The JSON Schemas in config/editor accept what etwmeter accepts, and know the same keys."""

import json
import re

import jsonschema
import pytest
import yaml

from processes import ROOT

SCHEMAS = {name: json.loads((ROOT / f"config/editor/{name}.schema.json").read_bytes())
           for name in ("pack", "config")}
LOADERS = {"pack": ["rules", "packtest"], "config": ["config"]}
NAME_LIST = re.compile(r"const char \*const (\w+)\[\] =\s*\{([^;]*?)NULL\}")
EXAMPLE = re.compile(r"^```yaml\n(.*?)^```", re.M | re.S)
KEY_LIST = re.compile(r"keys$|^of_put$|_set$|^headers$")


class Loader(yaml.SafeLoader):
    """Reads as editors do, by YAML 1.2: keys are text, and so are `on` and dates."""

    def construct_mapping(self, node, deep=False):
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(
    node.value.lower(), node.value))


def mistakes(name, text):
    errors = jsonschema.Draft7Validator(SCHEMAS[name]).iter_errors(yaml.load(text, Loader))
    return [f"{list(error.absolute_path)}: {error.message}" for error in errors]


def parts(schema):
    if isinstance(schema, dict):
        yield schema
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else []:
        yield from parts(inner)


def lists_in_code(name):
    """The name and words of each NULL-ended list in the code that reads such files."""
    return [(variable, frozenset(re.findall(r'"(.*?)"', words)))
            for folder in LOADERS[name] for path in (ROOT / "agent" / folder).glob("*.c")
            for variable, words in NAME_LIST.findall(path.read_text())]


@pytest.mark.parametrize("name", SCHEMAS)
def test_is_a_schema_that_describes_every_key(name):
    jsonschema.Draft7Validator.check_schema(SCHEMAS[name])
    for part in parts(SCHEMAS[name]):
        for key, value in part.get("properties", {}).items():
            assert value.get("description"), key


@pytest.mark.parametrize("name", SCHEMAS)
def test_has_the_keys_of_the_code_and_no_others(name):
    in_code = {words | {"from"} if variable == "headers" else words
               for variable, words in lists_in_code(name) if KEY_LIST.search(variable)}
    in_schema = {frozenset(part["properties"]) for part in parts(SCHEMAS[name])
                 if part.get("additionalProperties") is False}
    assert sorted(map(sorted, in_schema - in_code)) == sorted(map(sorted, in_code - in_schema))


@pytest.mark.parametrize("name", SCHEMAS)
def test_has_the_choices_of_the_code(name):
    groups = re.findall(r'\{"(\w+)",', (ROOT / "agent/rules/kernel_groups.c").read_text())
    twos = re.findall(r'read_choice\(config, "\w+", "(\w+)", "(\w+)"',
                      (ROOT / "agent/config/otlp.c").read_text())
    in_code = [words for _, words in lists_in_code(name)] + [set(groups), *map(set, twos)]
    choices = [set(part["enum"]) for part in parts(SCHEMAS[name]) if "enum" in part]
    assert choices
    assert [words for words in choices if words not in in_code] == []


def test_accepts_the_built_in_packs_and_the_example_configuration():
    paths = sorted((ROOT / "config/packs").glob("*.yaml"))
    assert paths
    assert [f"{path.name}: {mistake}" for path in paths
            for mistake in mistakes("pack", path.read_text(encoding="utf-8"))] == []
    assert mistakes("config", (ROOT / "config/etwmeter.yaml").read_text(encoding="utf-8")) == []


def test_accepts_a_draft(etwmeter, demo_trace):
    assert mistakes("pack", etwmeter("new", demo_trace).stdout) == []


def test_accepts_the_examples_in_the_manual():
    """An example is a pack, a configuration or a part of one if it begins with such a key."""
    seen = set()
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for text in EXAMPLE.findall(page.read_text(encoding="utf-8")):
            first = re.search(r"^(\w+):|\Z", text, re.M)[1]
            for name in (name for name in SCHEMAS if first in SCHEMAS[name]["properties"]):
                is_part = name == "pack" and first != "pack"
                assert mistakes(name, "pack: p\n" * is_part + text) == [], f"{page.name}:\n{text}"
                seen.add(name)
    assert seen == set(SCHEMAS)


PACK = "pack: p\nproviders: {h: Microsoft-Windows-HttpService}\n"


@pytest.mark.parametrize("name, text, good, bad", [
    ("pack", PACK + "%s: []", "metrics", "metric"),
    ("pack", PACK + "metrics: [{counter: a, %s: h/1}]", "from", "help"),
    ("pack", PACK + "metrics: [{counter: a, from: h/1, %s: b}]", "help", "gauge"),
    ("pack", PACK + "metrics: [{counter: %s, from: h/1}]", "a.b", "a b"),
    ("pack", PACK + "metrics: [{counter: a, from: %s}]", "h/1", "h"),
    ("pack", PACK + "metrics: [{histogram: a, from: h/1, value: 1, buckets: %s}]", "[1]", "[]"),
    ("pack", PACK + "spans: {s: {start: {from: h/1}, %s: {from: h/12}}}", "stop", "drop"),
    ("pack", PACK + "spans: {s: {start: {from: h/1}, stop: {from: h/12}, timeout: %s}}", "5s", "5"),
    ("pack", PACK + "logs: [{log: a, from: h/1, severity: %s}]", "warn", "loud"),
    ("config", "%s: [disk]", "packs", "pack"),
    ("config", "packs: [{%s: disk}]", "pack", "session"),
    ("config", "limits: {memory: %s}", "64MiB", "lots"),
    ("config", "limits: {reorder: %s}", "'${UNSET_VARIABLE:-1s}'", "soon"),
    ("config", "sessions: {a: {%s: x, flush: 1s}}", "name", "attach"),
    ("config", "exporters: {otlp: {endpoint: 'http://127.0.0.1:1', temporality: %s}}",
     "delta", "other"),
])
def test_agrees_with_check(etwmeter, tmp_path, name, text, good, bad):
    for word, code in (good, 0), (bad, 2):
        (tmp_path / "a.yaml").write_text(text % word)
        etwmeter("check", f"--{name}", tmp_path / "a.yaml", expect=code)
        assert bool(mistakes(name, text % word)) == bool(code)
