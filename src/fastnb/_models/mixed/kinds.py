"""Names the kinds of column, so that help can list them without loading the table model."""

KINDS = ("gaussian", "categorical", "poisson", "text", "binned", "date", "ignored")
