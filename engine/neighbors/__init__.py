"""Exact nearest neighbours and pairwise distances."""
