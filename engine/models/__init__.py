"""Boltzmann machines and the standard families of them."""
