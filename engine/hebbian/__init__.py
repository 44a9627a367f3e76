"""Unsupervised Hebbian learning."""
