"""The worked experiments, each a file that stands alone on the public API.

Its `run(figure, seed)` draws on the figure, and gives a row for each number: what was found, what
was expected, and where that expectation comes from.
"""

DEMOS = {
    "sine": "Tuning curves learn a sine by the delta and Hebbian rules",
    "gibbs": "A Gibbs chain's histogram nears the Boltzmann distribution",
    "ising": "The Ising transition, on Kaufman's exact curves",
    "likelihood": "Likelihood and KL divergence, for a class and an election",
    "boltzmann": "The stochastic rule learns P(v given u)",
    "em": "EM fits a mixture, and its likelihood rises",
    "hebb": "Hebbian rules find the principal axes",
    "ocular-dominance": "One eye wins a cell, and stripes form on a ring",
    "som": "A self-organising map unfolds",
    "capacity": "Perceptrons succeed as often as Cover's curve allows",
    "search": "Four searches for a line, and the 0-1 loss beside its surrogate",
}
