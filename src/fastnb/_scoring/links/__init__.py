"""Link functions, which turn a row's scores into probabilities.

To add one, subclass `Link` in a new file here, define `log_proba`, and register the class in `LINKS`.
"""

from fastnb._scoring.links.base import Link
from fastnb._scoring.links.sigmoid import SigmoidLink
from fastnb._scoring.links.softmax import SoftmaxLink

# The link function of each task. Every model whose form names the task uses it, in Python and in commands.
LINKS: dict[str, type[Link]] = {
    "multiclass": SoftmaxLink,
    "multilabel": SigmoidLink,
}
