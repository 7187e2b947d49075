"""Record this release in tests/fixtures: pickles, model files, their answers, and the public surface.

Run it once for each release, with a Python that has that release and its `dask` extra installed:

    python tools/pin_release.py

File names start with the version. If one of them exists, nothing is written.
"""

import contextlib
import json
import pickle
import sys
import tempfile
from pathlib import Path

import fastnb

ROOT = Path(__file__).resolve().parents[1]
PICKLE_PROTOCOL = 4


def as_json(entries: dict) -> bytes:
    """One entry on each line."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry, allow_nan=False)}" for name, entry in entries.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def record_pickles(release: str) -> dict[str, bytes]:
    from tests.released.examples import answers, examples

    files, recorded = {}, {}
    for example, value in examples().items():
        name = f"{release}-{example}"
        # Before any question, which would settle pending settings and addends.
        files[f"{name}.pickle"] = pickle.dumps(value, PICKLE_PROTOCOL)
        recorded[name] = {"class": type(value).__name__, "answers": answers(name, value)}
        if hasattr(value, "get_params"):
            recorded[name]["params"] = {key: repr(item) for key, item in value.get_params().items()}
    return files | {f"{release}-answers.json": as_json(recorded)}


def record_model_files(release: str) -> dict[str, bytes]:
    """Save each fitted classifier in the current folder, and return the files with their answers."""
    from tests.released.examples import COMPACT_SIZE, answers, examples

    models = examples()
    for example, model in models.items():
        if hasattr(model, "save") and not example.endswith(("-unfitted", "-compact")):
            model.save(f"{release}-{example}.fnb")
    for example in ("TextClassifier-tfidf", "TextClassifier-refined", "MultiLabelTextClassifier-tuned"):
        models[example].save(f"{release}-{example}-compact.fnb", max_size=COMPACT_SIZE)
    files, recorded = {}, {}
    for path in sorted(Path().glob("*.fnb")):
        model = fastnb.load(path)
        files[path.name] = path.read_bytes()
        recorded[path.stem] = {"class": type(model).__name__, "answers": answers(path.stem, model)}
    return files | {f"{release}-files.json": as_json(recorded)}


def record_commands(release: str) -> dict[str, bytes]:
    """Run `train` in the current folder, and return its model files with what `predict` printed."""
    from tests.released.command_line import COMMANDS, run_fastnb, write_files

    write_files(Path())
    files, recorded = {}, {}
    for example, (arguments, inputs) in COMMANDS.items():
        path = Path(f"{release}-command-{example}.fnb")
        run_fastnb("train", *arguments.split(), "-o", path)
        files[path.name] = path.read_bytes()
        recorded[path.stem] = {data: run_fastnb("predict", path, data) for data in inputs}
    return files | {f"{release}-commands.json": as_json(recorded)}


def fixtures(release: str) -> dict[str, bytes]:
    sys.path.insert(0, str(ROOT))  # only now that fastnb is imported, so that it is the installed one
    from tests.released.surface import surface

    files = {f"{release}-surface.json": as_json(surface())}
    for record in (record_pickles, record_model_files, record_commands):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            files |= record(release)
    return files


def main() -> None:
    folder, files = ROOT / "tests" / "fixtures", fixtures(fastnb.__version__)
    if existing := [name for name in files if (folder / name).exists()]:
        sys.exit(f"{existing[0]} exists: {fastnb.__version__} is already recorded. Nothing was written.")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    print(f"Wrote {len(files)} files from {Path(fastnb.__file__).parent}.")


if __name__ == "__main__":
    main()
