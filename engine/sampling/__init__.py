"""Gibbs sampling, its diagnostics, and exact enumeration."""
