"""Gibbs sweeps.

Every update means the same thing in every kernel: draw a real uniform U, and turn the unit off if
U < sigmoid(-logit), with the logit in float64. `decision.screen` answers that for 32 lanes at
once from a fixed-point logit and the first 16 bits of U, and says in which lanes its rounding
could matter. `decision.settle` answers those exactly. So precision changes the speed, never the
outcome.

The kernels differ in what they put in the lanes:

    across_chains   32 chains at one unit, summing its inputs afresh (sparse and dense)
    across_units    32 units of one colour in one chain, summing their inputs afresh
    running         one chain, whose logits are kept and corrected at each flip (both orders)

A unit's *position* is its place in the sweep. Chains come in *blocks* of up to 32, and a block's
state is one word a position, with a bit for each chain. The positions are cut into *parts*, and
each part of each block has its own random stream.

In tempering a chain has a state on each *rung* of a ladder of temperatures. The blocks of the same
chains are consecutive, and form a *team*. Annealing runs the same kernels with `metropolis`' rule.
`bits` stands apart: it has 512 chains in a block, and no logits.
"""
