"""Lists what a model file may hold. These names are the format, whatever their classes are called.

A type's `fields` are the arguments of its class (or of its `unpack`), in order, and a file holds all of them.
Never rename or remove one. A new field needs a new `FORMAT_VERSION` once the present one is released, and a
value for older files in `migrations.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastnb import smoothing
from fastnb._base.counts import Counts
from fastnb._models.categorical.model import CategoricalModel
from fastnb._models.categorical.statistics import CategoricalStatistics
from fastnb._models.compact.model import CompactModel, CompactMultiLabelModel
from fastnb._models.compact.nbsvm import CompactNbsvmModel, CompactNbsvmMultiLabelModel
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
from fastnb._models.multi_label.full import Recalibration
from fastnb._models.multi_label.model import MultiLabelModel
from fastnb._models.multi_label.nbsvm import NbsvmMultiLabelModel
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._models.nbsvm.scoring import ScoreSettings
from fastnb._models.nbsvm.state import SvmState
from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._models.nbsvm.table import TermTable
from fastnb._models.protocol import Model
from fastnb._models.text.estimation import Estimation
from fastnb._models.text.model import TextModel
from fastnb._models.text.pruning import Pruning
from fastnb._models.text.refinement import Refinement
from fastnb._models.text.statistics import CorpusTotals, TextStatistics
from fastnb._scoring.correction import Correction
from fastnb._scoring.tagging import Sigmoid
from fastnb._scoring.temperature import RecentScores, Temperature
from fastnb._store.term_tables import pack_statistics, pack_table, unpack_table
from fastnb._text.analysis import Analysis
from fastnb._text.terms import Terms
from fastnb.bayes import NormalInverseGamma

FORMAT_VERSION = 3


class StoredType(NamedTuple):
    """A class that a model file may hold, with the names that it and its fields have in the file."""

    name: str
    kind: type  # a `Stored`, or settings that check themselves when they are built or used
    fields: str
    estimators: str = ""  # of a model: the public classes that hold one
    pack: Callable[[Any], tuple[object, ...]] | None = None  # gives the fields, if they are not attributes
    unpack: Callable[..., object] | None = None  # takes the fields in place of the class, and checks them


def _model_type(name: str, kind: type[Model[Any]], fields: str, estimators: str) -> StoredType:
    """Return the `StoredType` of a model, whose class mypy thereby checks against the `Model` protocol."""
    return StoredType(name, kind, fields, estimators)


COMPACT_FIELDS = "analysis classes class_count table bias n_documents n_full_terms"
DECISION_FIELDS = "tuned_threshold given_threshold columns always_labels needs_terms"
STORED_TYPES = (
    _model_type(
        "TextModel",
        TextModel,
        "analysis pruning estimation parts temperature refinement recent_scores",
        "TextClassifier",
    ),
    StoredType(
        "Analysis",
        Analysis,
        "weighting analyzer ngram_range lowercase min_length stop_words stemmer tokenizer symbols "
        "folds_dotted_i sample_stems",
    ),
    StoredType("Pruning", Pruning, "min_count min_df drop_top max_features"),
    StoredType(
        "Estimation",
        Estimation,
        "model smoothing fit_prior class_prior rule random_state entropy_power calibrate refine",
    ),
    StoredType("Refinement", Refinement, "correction blend strength temperature"),
    StoredType("Correction", Correction, "indptr classes values bias"),
    StoredType("Temperature", Temperature, "scale power usual_lead damping n_documents is_stale"),
    StoredType("RecentScores", RecentScores, "rivals labels lengths weights"),
    StoredType(
        "TextStatistics",
        TextStatistics,
        "terms occurrences document_counts n_documents by_class max_undercount charges totals",
    ),
    StoredType("CorpusTotals", CorpusTotals, "term_totals weight unlabelled_weight"),
    _model_type(
        "NbsvmModel",
        NbsvmModel,
        "analysis pruning estimation statistics svm settings temperature recent_scores",
        "TextClassifier",
    ),
    StoredType(
        "NbsvmStatistics",
        NbsvmStatistics,
        "classes class_count class_documents n_documents weight_unit layers is_complete has_all_words",
        pack=pack_statistics,
    ),
    StoredType(
        "TermTable",
        TermTable,
        "prefix_lengths suffix_lengths suffixes rows n_cells",
        pack=pack_table,
        unpack=unpack_table,
    ),
    StoredType("SvmState", SvmState, "bias mean_ratio full_from recent_keys"),
    StoredType("ScoreSettings", ScoreSettings, "blend smoothing size_penalty uses_entropy"),
    StoredType("Terms", Terms, "text offsets"),
    _model_type(
        "CountModel",
        CountModel,
        "statistics smoothing fit_prior class_prior kind norm binarize beta rule seed temperature",
        "MultinomialNB BernoulliNB ComplementNB PoissonNB",
    ),
    StoredType("CountStatistics", CountStatistics, "classes class_count counts rounding"),
    StoredType("Counts", Counts, "indptr classes values n_classes"),
    _model_type(
        "GaussianModel",
        GaussianModel,
        "statistics var_smoothing priors shared_variance prior rule seed",
        "GaussianNB",
    ),
    StoredType("GaussianStatistics", GaussianStatistics, "classes class_count means variances"),
    StoredType("NormalInverseGamma", NormalInverseGamma, "loc strength shape scale"),
    _model_type(
        "CategoricalModel",
        CategoricalModel,
        "statistics smoothing fit_prior class_prior min_categories rule seed",
        "CategoricalNB",
    ),
    StoredType("CategoricalStatistics", CategoricalStatistics, "classes class_count counts n_categories"),
    _model_type(
        "MixedModel",
        MixedModel,
        "classes class_count columns smoothing fit_prior class_prior temperature",
        "MixedNB",
    ),
    StoredType(
        "MixedColumn",
        MixedColumn,
        "name kind statistics categories text edges weight conventions span",
    ),
    StoredType(
        "Conventions",
        Conventions,
        "decimal_mark groups_with_commas date_order na_is_category has_percent_signs max_magnitude",
    ),
    StoredType("TextSettings", TextSettings, "analysis pruning estimation temperature"),
    _model_type(
        "MultiLabelModel",
        MultiLabelModel,
        "classes counted alpha correction sigmoid tuned_threshold given_threshold columns needs_terms "
        "recalibration",
        "MultiLabelTextClassifier",
    ),
    _model_type(
        "NbsvmMultiLabelModel",
        NbsvmMultiLabelModel,
        "analysis pruning estimation statistics svm settings temperature recent_scores sigmoid "
        "tuned_threshold given_threshold columns always_labels recalibration",
        "MultiLabelTextClassifier",
    ),
    StoredType("Recalibration", Recalibration, "n_documents scores truth weights"),
    StoredType("Sigmoid", Sigmoid, "slope shift"),
    _model_type("CompactModel", CompactModel, f"{COMPACT_FIELDS} temperature", "TextClassifier"),
    _model_type(
        "CompactMultiLabelModel",
        CompactMultiLabelModel,
        f"{COMPACT_FIELDS} {DECISION_FIELDS}",
        "MultiLabelTextClassifier",
    ),
    _model_type(
        "CompactNbsvmModel",
        CompactNbsvmModel,
        f"{COMPACT_FIELDS} blend empty_scores temperature",
        "TextClassifier",
    ),
    _model_type(
        "CompactNbsvmMultiLabelModel",
        CompactNbsvmMultiLabelModel,
        f"{COMPACT_FIELDS} blend empty_scores {DECISION_FIELDS}",
        "MultiLabelTextClassifier",
    ),
    StoredType("CompactTable", CompactTable, "packed class_term step largest_scale"),
    StoredType("Packed", Packed, "content sizes widths"),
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
