"""Supervised learners: the delta rule, linear classifiers and a small network."""
