"""`public.json` lists what programs may rely on. It is what the manual shows."""

import inspect
import json
import re
from contextlib import suppress
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
import typer

from unbraid import Message
from unbraid.cli import app

PUBLIC = json.loads(Path(__file__).with_name("public.json").read_text())
ROOT = Path(__file__).parents[2]
MANUAL = "\n".join(p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
# The manual makes all that these export public.
WHOLE = "unbraid.nn", "unbraid.metrics"


def resolve(name):
    module, _, path = name.partition(":")
    return reduce(getattr, path.split("."), import_module(module))


def parameters(value):
    with suppress(TypeError, ValueError):
        return [name for name in inspect.signature(value).parameters if name != "self"]
    return []


@pytest.mark.parametrize("name", PUBLIC["commands"])
def test_a_command_keeps_its_flags(name):
    command = reduce(
        lambda group, word: group.commands[word], name.split(), typer.main.get_command(app)
    )
    flags = {flag for p in command.params for flag in p.opts if flag.startswith("-")}
    assert flags == set(PUBLIC["commands"][name].split())


def test_every_command_is_pinned():
    pinned = {name.split()[0] for name in PUBLIC["commands"]}
    assert pinned == set(typer.main.get_command(app).commands)


def test_the_pinned_python_names_are_those_that_the_manual_shows():
    imports = re.findall(r"from (unbraid\S*) import (.+)", MANUAL)
    shown = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    shown |= set(re.findall(r"(?<![\w./])unbraid(?!\.safetensors)(?:\.\w+)+", MANUAL))
    shown |= {f"{module}.{name}" for module in WHOLE for name in import_module(module).__all__}
    pinned = {name.replace(":", ".") for name in PUBLIC["python"]}
    assert shown - {name.partition(":")[0] for name in PUBLIC["python"]} - pinned == set()
    words = set(re.findall(r"\w+", MANUAL))
    assert {name for name in pinned - shown if name.rpartition(".")[2] not in words} == set()


def test_python_names_keep_their_arguments_in_order():
    for name, pinned in PUBLIC["python"].items():
        kept = [found for found in parameters(resolve(name)) if found in pinned.split()]
        assert kept == pinned.split(), name


def test_a_record_keeps_its_fields():
    fields = (
        "channel id speaker speaker_id time text kind reply_to thread reply_source thread_source"
    )
    fields += " confidence addressee addressee_id meta thread_confidence"
    assert Message("ana", "hi").to_record().keys() >= set(fields.split())
