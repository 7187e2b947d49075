"""What a model file may hold. These names are the format; the classes behind them may move or be renamed.

A type's `fields` and then its `notes` are the arguments of its class, in order. Never rename or remove one.
A new one needs a default, and is written only where it differs from that default:

- a field is written `name@2`, for the first format version that has it, and raises a file to that version;
- a note is a field that earlier releases may ignore, and needs no new version.
"""

import re
from typing import Any, NamedTuple

from fastnb import smoothing
from fastnb._base.counts import Counts
from fastnb._models.categorical.model import CategoricalModel
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.compact.model import CompactModel, CompactMultiLabelModel
from fastnb._models.compact.packing import Packed
from fastnb._models.compact.table import CompactTable
from fastnb._models.counts.model import CountModel
from fastnb._models.counts.statistics import CountStatistics
from fastnb._models.gaussian.model import GaussianModel
from fastnb._models.gaussian.statistics import GaussianStatistics
from fastnb._models.mixed.conventions import Conventions
from fastnb._models.mixed.model import MixedModel
from fastnb._models.mixed.statistics import MixedColumn
from fastnb._models.mixed.text_settings import TextSettings
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.protocol import Model
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.refinement import Refinement
from fastnb._models.text.statistics import TextStatistics
from fastnb._scoring.correction import Correction
from fastnb._scoring.tagging import Sigmoid
from fastnb._scoring.temperature import RecentScores, Temperature
from fastnb._store.migrations import MIGRATIONS
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms
from fastnb.bayes import NormalInverseGamma


class StoredType(NamedTuple):
    name: str
    kind: type  # a `Stored`, or settings that check themselves when they are built or used
    fields: str
    notes: str = ""
    since: int = 1  # the first format version that has the type
    estimators: str = ""  # of a model: the public classes that hold one


def _model(name: str, kind: type[Model[Any]], fields: str, estimators: str, since: int = 1) -> StoredType:
    """Here mypy checks the model against the protocol."""
    return StoredType(name, kind, fields, "", since, estimators)


COMPACT = "analysis classes class_count table bias n_documents n_full_terms"
STORED_TYPES = (
    _model(
        "TextModel",
        TextModel,
        "analysis pruning estimation parts temperature refinement@2 recent_scores@3",
        "TextClassifier",
    ),
    StoredType(
        "Analysis",
        Analysis,
        "weighting analyzer ngram_range lowercase min_length stop_words stemmer tokenizer symbols@2 "
        "folds_dotted_i@3 sample_stems@3",
    ),
    StoredType("Pruning", Pruning, "min_count min_df drop_top max_features"),
    StoredType(
        "Estimation",
        Estimation,
        "model smoothing fit_prior class_prior rule random_state entropy_power calibrate refine@2",
    ),
    StoredType("Refinement", Refinement, "correction blend strength temperature", since=2),
    StoredType("Correction", Correction, "indptr classes values bias", since=2),
    StoredType("Temperature", Temperature, "scale power usual_lead damping n_documents@0 is_stale@3"),
    StoredType("RecentScores", RecentScores, "rivals labels lengths weights", since=3),
    StoredType(
        "TextStatistics",
        TextStatistics,
        "terms occurrences document_counts n_documents by_class max_undercount charges",
    ),
    StoredType("Terms", Terms, "text offsets"),
    _model(
        "CountModel",
        CountModel,
        "statistics smoothing fit_prior class_prior kind norm binarize beta rule seed temperature",
        "MultinomialNB BernoulliNB ComplementNB PoissonNB",
    ),
    StoredType("CountStatistics", CountStatistics, "classes class_count counts", notes="rounding"),
    StoredType("Counts", Counts, "indptr classes values n_classes"),
    _model(
        "GaussianModel",
        GaussianModel,
        "statistics var_smoothing priors shared_variance prior rule seed",
        "GaussianNB",
    ),
    StoredType("GaussianStatistics", GaussianStatistics, "classes class_count means variances"),
    StoredType("NormalInverseGamma", NormalInverseGamma, "loc strength shape scale"),
    _model(
        "CategoricalModel",
        CategoricalModel,
        "statistics smoothing fit_prior class_prior min_categories rule seed",
        "CategoricalNB",
    ),
    StoredType("CategoricalStatistics", CategoricalStatistics, "classes class_count counts n_categories"),
    _model(
        "MixedModel",
        MixedModel,
        "classes class_count columns smoothing fit_prior class_prior temperature@2",
        "MixedNB",
    ),
    StoredType(
        "MixedColumn",
        MixedColumn,
        "name kind statistics categories text@2 edges@2 weight@2 conventions@3 span@3",
    ),
    StoredType(
        "Conventions", Conventions, "decimal_mark groups_with_commas date_order na_is_category", since=3
    ),
    StoredType("TextSettings", TextSettings, "analysis pruning estimation temperature", since=2),
    _model(
        "MultiLabelModel",
        MultiLabelModel,
        "classes counted alpha correction sigmoid tuned_threshold given_threshold columns needs_terms@3",
        "MultiLabelTextClassifier",
        since=2,
    ),
    StoredType("Sigmoid", Sigmoid, "slope shift", since=2),
    _model("CompactModel", CompactModel, f"{COMPACT} temperature", "TextClassifier", since=2),
    _model(
        "CompactMultiLabelModel",
        CompactMultiLabelModel,
        f"{COMPACT} tuned_threshold given_threshold columns always_labels needs_terms@3",
        "MultiLabelTextClassifier",
        since=2,
    ),
    StoredType("CompactTable", CompactTable, "packed class_term step largest_scale", since=2),
    StoredType("Packed", Packed, "content sizes widths", since=2),
    StoredType("Laplace", smoothing.Laplace, "alpha"),
    StoredType("MEstimate", smoothing.MEstimate, "m background"),
    StoredType("JelinekMercer", smoothing.JelinekMercer, "weight background"),
    StoredType("WittenBell", smoothing.WittenBell, "background"),
    StoredType("AbsoluteDiscounting", smoothing.AbsoluteDiscounting, "discount background"),
    StoredType("KneserNey", smoothing.KneserNey, "discount"),
    StoredType("GoodTuring", smoothing.GoodTuring, "background"),
    StoredType("Katz", smoothing.Katz, "k background"),
    StoredType("ChurchGale", smoothing.ChurchGale, "background"),
    StoredType("PitmanYor", smoothing.PitmanYor, "discount strength tables"),
)
BY_NAME = {stored.name: stored for stored in STORED_TYPES}
BY_KIND = {stored.kind: stored for stored in STORED_TYPES}
# Each estimator's full model, which is listed before its compact one.
MODEL_OF = {
    estimator: stored.kind for stored in reversed(STORED_TYPES) for estimator in stored.estimators.split()
}


FORMAT_VERSION = max(
    [*MIGRATIONS, *(stored.since for stored in STORED_TYPES)]
    + [int(since) for stored in STORED_TYPES for since in re.findall(r"@(\d+)", stored.fields)]
)
