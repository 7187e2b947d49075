import pytest

import fastnb
from tests.support import run_python


def test_import_loads_no_heavy_dependency():
    code = "import sys, fastnb; print(sorted({'sklearn', 'scipy', 'pyarrow'} & set(sys.modules)))"
    assert run_python(code) == "[]"


@pytest.mark.parametrize("name", ["CountVectorizer", "MultinomialNB", "TextClassifier"])
def test_lazy_names_are_discoverable(name):
    assert name in dir(fastnb)
    assert getattr(fastnb, name).__name__ == name


def test_unknown_name_is_an_attribute_error():
    assert not hasattr(fastnb, "NoSuchClassifier")


def test_multinomial_fit_loads_nothing_for_text_files_or_other_models():
    code = (
        "import sys; from fastnb import MultinomialNB; "
        "MultinomialNB().fit([[2, 0], [0, 1]], ['a', 'b']).predict_proba([[1, 0]]); "
        "print(*(name for name in sys.modules if name.startswith('fastnb.')))"
    )
    loaded = {name.removeprefix("fastnb.") for name in run_python(code).split()}
    models = ("text", "multi_label", "mixed", "compact", "gaussian", "categorical")
    unused = {"_text", "_learning", "_jobs", "io", "bayes", "_store.model_file", "_native.text.tokenizer"}
    assert "_models.counts" in loaded
    assert not loaded & (unused | {f"_models.{name}" for name in models})


def test_training_on_text_loads_neither_the_table_model_nor_arrow_kernels(tmp_path):
    (tmp_path / "data.csv").write_text("text,label\nwin cash,spam\nlunch at noon,ham\n")
    arguments = ["train", str(tmp_path / "data.csv"), "--no-refine", "-o", str(tmp_path / "model.fnb")]
    code = f"import sys; from fastnb.cli._app import run; assert run({arguments}) == 0; print(*sys.modules)"
    assert not {"pyarrow.compute", "fastnb._models.mixed.statistics"} & set(run_python(code).split())
