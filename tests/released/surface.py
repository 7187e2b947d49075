"""Describes what a program can rely on, as a flat dict in JSON's types, and finds what has been lost."""

import csv
import inspect
import io
import json
import tempfile
from importlib import import_module
from pathlib import Path
from unittest import mock

import typer

import fastnb
from fastnb.io import read_corpus

from .command_line import run_fastnb
from .examples import LABELS, MANY_LABELS, MANY_TEXTS, TEXTS, examples

MODULES = ("fastnb", "fastnb.io", "fastnb.distributed", "fastnb.smoothing", "fastnb.bayes")
REQUIRED = "<required>"
# Programs get these from read_corpus, Predictor.load and audit.
PRIVATE_CONSTRUCTORS = ("fastnb.io.Corpus", "fastnb.Predictor", "AuditReport")


def surface():
    """A value is {"names": [...]}, {"arguments": [[name, kind, default], ...]} or {"columns": [...]}."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        with data.open("w", encoding="utf-8", newline="") as file:
            rows = zip(MANY_TEXTS, MANY_LABELS, range(len(MANY_TEXTS)), strict=True)
            csv.writer(file).writerows([("text", "label", "id"), *rows])
        return dict([*_library(data), *_commands(), *_outputs(data)])


def losses(recorded, current):
    """A line for each recorded promise that no longer holds. Optional additions break none."""
    found = []
    for place, promises in recorded.items():
        for kind, old in promises.items():
            new = current.get(place, {}).get(kind)
            if new is None:
                found.append(f"{place} is gone")
            elif kind == "arguments":
                found += [f"{place}: {loss}" for loss in _argument_losses(old, new)]
            else:
                found += [f"{place}: {name} is gone" for name in old if name not in new]
                if kind == "columns" and new[: len(old)] != old:
                    found.append(f"{place}: {old} became {new}")
    return found


def _argument_losses(old, new):
    def positional(arguments):
        return [name for name, kind, _ in arguments if kind.startswith("positional")]

    def is_kept(name, kind, default):  # a flag may come to repeat, if its default stays
        if default == REQUIRED:  # it may become optional
            return any(own[0] == name and own[1] in (kind, f"{kind} repeated") for own in new)
        if name == "--label" and default in ("'label'", "['label']"):
            # None lets a model's own column come first. `_outputs` relies on the fallback to `label`.
            default = "None" if [name, "option repeated", "None"] in new else default
        repeated_default = default if default == "None" else f"[{default}]"
        return [name, kind, default] in new or [name, f"{kind} repeated", repeated_default] in new

    yield from (f"{argument} is gone or has changed" for argument in old if not is_kept(*argument))
    if positional(new)[: len(positional(old))] != positional(old):
        yield f"the order {positional(old)} became {positional(new)}"
    yield from (f"{added[0]} is now required" for added in new if added not in old and added[2] == REQUIRED)


def _library(data):
    plain_search = fastnb.TextClassifierCV(refine=False).fit(MANY_TEXTS, MANY_LABELS)  # it has `coef_`
    instances = [*examples().values(), plain_search, read_corpus(data)]
    public = {}
    for module in map(import_module, MODULES):
        yield module.__name__, {"names": sorted(module.__all__)}
        public |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    public["Explanation"] = type(fastnb.TextClassifier().fit(TEXTS, LABELS).explain("red"))
    public["AuditReport"] = next(type(each) for each in instances if type(each).__name__ == "AuditReport")
    for place, value in public.items():
        if callable(value) and place not in PRIVATE_CONSTRUCTORS:
            yield f"{place}()", _signature(value)
        if inspect.isclass(value):
            yield from _members(place, value, [each for each in instances if type(each) is value])


def _members(place, kind, instances):
    # What only a base from another library has is that library's promise, and varies with its version.
    ours = [base for base in kind.__mro__ if base.__module__.startswith("fastnb")]
    foreign = {name for base in kind.__mro__ if base not in ours for name in vars(base)}
    foreign -= {name for base in ours for name in vars(base)}
    owners = {}
    for owner in (kind, *instances):
        # TextClassifierCV passes on fitted attributes that its dir() does not list.
        for name in (*dir(owner), *dir(getattr(owner, "best_estimator_", None))):
            if not name.startswith("_") and not name.endswith("_request") and hasattr(owner, name):
                owners.setdefault(name, owner)
    yield place, {"names": sorted(owners)}
    for name, owner in sorted(owners.items()):
        if name not in foreign and callable(member := getattr(owner, name)) and inspect.isroutine(member):
            yield f"{place}.{name}()", _signature(member)


def _signature(function):
    arguments = []
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.kind.name.lower()
        if kind.startswith("var_"):
            arguments.append(["*", kind, ""])  # a caller never spells its name
        elif name != "self":
            default = REQUIRED if parameter.default is parameter.empty else repr(parameter.default)
            arguments.append([name, kind, "<optional>" if type(parameter.default) is object else default])
    return {"arguments": arguments}


def _commands():
    with mock.patch.object(typer.main, "get_command", wraps=typer.main.get_command) as get_command:
        run_fastnb("--help")
    root = typer.main.get_command(get_command.call_args.args[0])
    yield "$ fastnb", {"arguments": list(_flags(root)), "names": sorted(root.commands)}
    for name, command in root.commands.items():
        yield f"$ fastnb {name}", {"arguments": list(_flags(command))}


def _flags(command):
    position = 0
    for parameter in command.params:
        default = REQUIRED if parameter.required else repr(parameter.default)
        repeats = " repeated" if parameter.multiple or parameter.nargs == -1 else ""
        if parameter.param_type_name == "argument":
            position += 1
            yield [f"argument {position}", "positional" + repeats, default]
        else:
            kind = ("switch" if parameter.is_flag else "option") + repeats
            yield from ([flag, kind, default] for flag in (*parameter.opts, *parameter.secondary_opts))


def _outputs(data):
    model, mistaken = data.with_name("model.fnb"), data.with_name("mistaken.csv")
    mistaken.write_text("text,label\nred cherry,b\nblue sea,b\ngreen,unseen\n", encoding="utf-8")
    run_fastnb("train", data, "-o", model)
    for flags in (
        "",
        "--top-k 2",
        "--keep id",
        "--keep id --top-k 3 --min-probability 0.5",
        "--class a --known-share",
    ):
        command = ("predict", model, data, *flags.split())
        place = f"$ fastnb predict {flags}".strip()
        yield f"{place} > csv", {"columns": next(csv.reader(io.StringIO(run_fastnb(*command))))}
        line = run_fastnb(*command, "--output-format", "jsonl").splitlines()[0]
        yield f"{place} > jsonl", {"names": sorted(set(_keys(json.loads(line))))}
    annotated = run_fastnb("filter", model, data, "--class", "a", "--annotate")
    yield "$ fastnb filter --annotate > csv", {"columns": next(csv.reader(io.StringIO(annotated)))}
    for place, command in {
        "evaluate": ("evaluate", model, mistaken),
        "explain": ("explain", model),
        "explain TEXT": ("explain", model, "red sky"),
        "info": ("info", model),
    }.items():
        report = json.loads(run_fastnb(*command, "--json"))
        yield f"$ fastnb {place} > json", {"names": sorted(set(_keys(report)))}


def _keys(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
