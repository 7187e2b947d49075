"""Small models for prediction only: the terms that matter most, with rounded weights."""
