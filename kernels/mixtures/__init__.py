"""One pass of EM over the rows: the E step, and the sums that the M step needs.

`posterior` is the pass. It takes a *block* of rows at a time, and asks a *family* (`gaussian`,
`bernoulli`) for each row's log-density under each component. It turns those into *shares*, the
responsibilities times the row's weight, and has the family add the block to its sums while the
rows are still in the cache. So no table of all rows by all components ever exists.
"""
