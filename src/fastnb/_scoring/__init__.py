"""Turns weights into scores, and scores into probabilities and labels."""
