"""The model of a data frame, with a model for each column."""
