"""Mixtures of Gaussians or of independent bits, fitted by EM."""
