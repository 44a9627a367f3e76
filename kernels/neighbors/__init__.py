"""Exact nearest neighbours from an inexact scan.

`exact` defines each distance, in float64. It is too slow for every pair, so a *scan* first sums
over a cheap copy of the rows (`encode`, `forms`, `tiles`), and `bounds` turns each sum into an
interval that surely holds the exact distance. A query's *shortlist* keeps the rows whose interval
reaches below its k-th best, and `settle` computes those exactly. So the copy changes the speed,
never the answer.

The *references* are the rows that are searched. A scan takes them one *strip* at a time, as they
lie in memory. The queries are transposed into *panels*, with one query in each lane of a vector.
"""
