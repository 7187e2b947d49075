"""Statistics that add, and the immutable models made of them. Each folder is one kind of model."""
