"""The model of category codes."""
