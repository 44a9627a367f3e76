"""Fitting Boltzmann machines to data."""
