"""A program written against release 0.1.0 keeps working: names may be added, but none changed.

stored/release-0.1.0.json is what `python tests/test_release.py` prints with that release installed.
"""

import argparse
import ast
import dataclasses
import inspect
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import extvec
from extvec.cli import _build_parser

SNAPSHOT = Path(__file__).parent / "stored/release-0.1.0.json"
RELEASE = {} if __name__ == "__main__" else json.loads(SNAPSHOT.read_text())
OPERATORS = {"__contains__", "__getitem__", "__iter__", "__len__"}
MADE_ONLY_BY_EXTVEC = {"Expectations", "CorefModel", "ExtvecError", "ExtvecWarning"}
ATTRIBUTES = {
    "Model": "settings summary word_keys context_keys word_counts context_counts embedding "
    "prediction words contexts",
    "Vectors": "keys matrix dim keep_case",
    "PropStore": "tokens sentences relations has_supersenses",
    "Expectations": "matrix relations columns sentence_ids",
}


def parameters(function):
    """As in a `def`, with no annotations: ["key", "top=10", "*", "exact=False"]."""
    signature = inspect.signature(function)
    written = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(w[0] == "*" for w in written):
            written.append("*")
        if parameter.name != "self":
            written.append(str(parameter.replace(annotation=parameter.empty)))
        if parameter.kind is parameter.POSITIONAL_ONLY and written:
            written = [*(w for w in written if w != "/"), "/"]
    return written


def members(cls):
    """Each public member's parameters, or None for an attribute. scikit-learn's are its own."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("extvec")]
    names = {name for base in ours for name in vars(base) if not name.endswith("_request")}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    for name in sorted(names):
        if not name.startswith("_") or name in OPERATORS:
            member = getattr(cls, name, None)
            yield name, parameters(member) if callable(member) else None


def python_api():
    api = {}
    for name in sorted(extvec.__all__):
        public = getattr(extvec, name)
        api[name] = None if name in MADE_ONLY_BY_EXTVEC else parameters(public)
        if inspect.isclass(public):
            api |= {f"{name}.{member}": taken for member, taken in members(public)}
    return api


def command_line(parser):
    """Each flag and positional (by its number) of `parser` and of the commands under it."""
    found = {}
    positionals = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                found |= command_line(command)
            continue
        about = {"values": 1 if action.nargs is None else action.nargs}
        if action.nargs != 0:
            about |= {
                "type": action.type.__name__ if action.type in (int, float) else None,
                "choices": action.choices and list(action.choices),
                "default": action.default,
                "repeats": isinstance(action, argparse._AppendAction) or None,
            }
        if action.option_strings:
            about["required"] = action.required or None
        else:
            positionals += 1
        for spelling in action.option_strings or [f"#{positionals}"]:
            found[f"{parser.prog} {spelling}"] = {k: v for k, v in about.items() if v is not None}
    return found


def broken_calls(released, current, may_be_unset=False):
    """The released parameters that a caller could no longer rely on, and new ones it must give."""

    def split(written):
        star = next((i for i, w in enumerate(written) if w[0] == "*"), len(written))
        return written[:star], set(written[star:]) - {"*"}

    def same(old, new):
        given_a_default = "=" not in old and new.startswith(f"{old}=")
        unset = may_be_unset and new == f"{old.partition('=')[0]}=None"
        return old == new or given_a_default or unset

    (old_order, old_keywords), (new_order, _) = split(released), split(current)
    moved = [
        old for i, old in enumerate(old_order) if i >= len(new_order) or not same(old, new_order[i])
    ]
    lost = [old for old in old_keywords if not any(same(old, new) for new in current)]
    needed = [new for new in current if new.isidentifier() and new not in released]
    return sorted({*moved, *lost, *needed})


def still_takes(released, current):
    """Whether an argument takes all that it took. Its default may become "not given"."""
    wider = {1: ["?", "+", "*"], "+": ["*"], "?": ["*"]}.get(released["values"], [])
    return (
        current["values"] in [released["values"], *wider]
        and current.get("type") in (released.get("type"), None)
        and (
            "choices" not in current or {*released.get("choices", [None])} <= {*current["choices"]}
        )
        and current.get("default") in (released.get("default"), None, argparse.SUPPRESS)
        and current.get("repeats", False) >= released.get("repeats", False)
        and current.get("required", False) <= released.get("required", False)
    )


def test_every_function_and_member_takes_what_it_took():
    current = python_api()
    broken = {}
    for name, released in RELEASE["python"].items():
        if name not in current:
            broken[name] = "gone"
        elif (released is None) != (current[name] is None):
            broken[name] = "a method became an attribute, or the reverse"
        elif released is not None:
            broken[name] = broken_calls(released, current[name], may_be_unset=name == "train")
    # An attribute may move from the class to its objects, where the next test looks for it.
    on_objects = {f"{cls}.{name}" for cls, names in ATTRIBUTES.items() for name in names.split()}
    assert {name: why for name, why in broken.items() if why and name not in on_objects} == {}
    assert issubclass(extvec.ExtvecError, ValueError)
    assert issubclass(extvec.ExtvecWarning, UserWarning)


def test_objects_have_the_attributes_that_they_had(stored):
    model = extvec.load_model(stored / "model-v1.extvec")
    store = extvec.load_propstore(stored / "propstore-2")
    for found in (model, model.words, store, store.query_matrix("pos=NOUN")):
        for name in ATTRIBUTES[type(found).__name__].split():
            assert not callable(getattr(found, name))


def test_every_command_takes_what_it_took():
    released, current = RELEASE["commands"], command_line(_build_parser())
    broken = {
        name: (about, current.get(name))
        for name, about in released.items()
        if name not in current or not still_takes(about, current[name])
    }
    assert broken == {}
    commands = {name.rpartition(" ")[0] for name in released}
    assert not [
        name
        for name, about in current.items()
        if name not in released
        and name.rpartition(" ")[0] in commands
        and (about.get("required") or ("#" in name and about["values"] not in ("?", "*")))
    ]


def default_settings(model, corpus, **keywords):
    return extvec.train(corpus, model, **keywords | {"quiet": True, "threads": 1}).settings


def write_corpus(path):
    path.write_text(
        "1\tDogs\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\t_\t_\t0\troot\t_\t_\n\n" * 20
    )
    return path


@pytest.mark.filterwarnings("ignore::extvec.ExtvecWarning")
@pytest.mark.parametrize("model", ["win5", "lg", "ext"])
def test_training_with_nothing_given_uses_the_same_settings(cli, tmp_path, model):
    corpus = write_corpus(tmp_path / "dogs.conllu")
    released = RELEASE["settings"][model].items()
    assert cli("train", corpus, "--model", model, "-o", tmp_path / "out").status == 0
    assert extvec.load_model(tmp_path / "out.extvec").settings.items() >= released
    assert default_settings(model, corpus).items() >= released
    keywords = (written.split("=") for written in RELEASE["python"]["train"][3:])
    spelled_out = {name: ast.literal_eval(default) for name, default in keywords}
    assert default_settings(model, corpus, **spelled_out).items() >= released


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        ("a b=1 d=2 * c=2 e=3", []),
        ("a=0 b=1 c=2", []),
        ("b=1 a=0 * c=2", ["a", "b=1"]),
        ("a * b=1 c=2", ["b=1"]),
        ("a b=2 * c=None", ["b=1", "c=2"]),
        ("a b=1 * c=2 d", ["d"]),
    ],
)
def test_additions_pass_and_changes_do_not(current, broken):
    assert broken_calls(["a", "b=1", "*", "c=2"], current.split()) == broken


@pytest.mark.parametrize(
    "change",
    [{"choices": [1]}, {"default": 2}, {"values": 2}, {"required": True}, {"type": "float"}],
)
def test_a_changed_flag_does_not_pass(change):
    released = {"values": 1, "type": "int", "choices": [1, 2], "default": 1}
    assert still_takes(released, released | {"choices": [1, 2, 3], "default": None})
    assert not still_takes(released, released | change)


def print_snapshot(folder):
    corpus = write_corpus(folder / "dogs.conllu")
    parts = {
        "python": python_api(),
        "commands": command_line(_build_parser()),
        "settings": {model: default_settings(model, corpus) for model in ("win5", "lg", "ext")},
    }
    blocks = []
    for part, entries in parts.items():
        lines = (f"  {json.dumps(name)}: {json.dumps(about)}" for name, about in entries.items())
        blocks.append(f'"{part}": {{\n' + ",\n".join(lines) + "\n}")
    print("{\n" + ",\n".join(blocks) + "\n}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print_snapshot(Path(folder))
