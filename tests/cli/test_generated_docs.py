"""The command reference and the schemas come from the code. A stale one fails its test, and is written anew."""

import json

import jsonschema
import pytest
import yaml

from patchbot.cli import COMMANDS
from tests.cli.packaging import CHECKOUT, entry

INTRODUCTION = "# Commands\n\nThis page is what `--help` prints. `tests/cli/test_generated_docs.py` generates it.\n"


def assert_current(name, text):
    path = CHECKOUT / "docs" / name
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
        pytest.fail(f"docs/{name} was out of date. It is current now: commit it.")


def test_the_command_reference(empty, monkeypatch):
    monkeypatch.setenv("COLUMNS", "102")
    pages = {"patchbot": empty.run("--help").out} | {name: empty.run(name, "--help").out for name in COMMANDS}
    assert_current(
        "commands.md", INTRODUCTION + "".join(f"\n## {name}\n\n```text\n{text}```\n" for name, text in pages.items())
    )


@pytest.mark.parametrize("subject", ["settings", "report"])
def test_the_schemas(empty, subject):
    """Releases of msgspec differ in how they order a union and indent a description."""

    def in_order(part):
        return part | {"anyOf": sorted(part["anyOf"], key=str)} if "anyOf" in part else part

    schema = json.loads(empty.run("schema", subject).out.replace("\\n    ", "\\n"), object_hook=in_order)
    assert_current(f"{subject}.schema.json", json.dumps(schema, indent=2) + "\n")


def test_settings_match_their_schema(example):
    validator = jsonschema.Draft202012Validator(json.loads(example.run("schema", "settings").out))
    validator.validate(yaml.safe_load(example.read("patchbot.yaml")))
    assert not validator.is_valid(yaml.safe_load(example.read("patchbot.yaml").replace("verify", "verfy")))


def test_reports_match_their_schema(example):
    example.write({"patchbot.yaml": example.read("patchbot.yaml") + entry("lost", "absent")})
    validator = jsonschema.Draft202012Validator(json.loads(example.run("schema", "report").out))
    for command in ("check", "refresh"):
        validator.validate(json.loads(example.run(command, "--json").out))
