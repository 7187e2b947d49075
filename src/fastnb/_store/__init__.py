"""The model file: its container, its schema and its migrations. docs/model-file.md describes it."""
