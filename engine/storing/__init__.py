"""Runs in Zarr stores, as docs/stores.md describes them."""
