"""The loops that fit Boltzmann machines. Their draws are decided by `glauber.kernels.gibbs`."""
