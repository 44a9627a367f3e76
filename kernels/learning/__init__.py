"""The delta rule and its kin: `weights += rate * error * x`, for one sample after another.

The rules differ only in the error term (`rules`), and dense and sparse rows only in how they meet
the weights (`dense`, `sparse`). So one loop (`online`) serves them all.

A sample's score needs the update before it, and waiting for that leaves the CPU idle. So dense rows
are taken in blocks of four. All four are scored by the weights as they stand, and their dot
products with each other, the *overlaps*, then say how each update moves the later scores. The four
updates are added in one pass. That is still the per-sample rule, with its sums in another order.

`batch` takes the gradient over all samples with the same pieces, and `network` has hidden layers
supply the error term.
"""
