"""Carries out sampling jobs: in memory or into a store, here or on a Dask cluster."""
