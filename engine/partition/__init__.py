"""Partition functions, and the likelihoods and divergences that rest on them."""
