"""The loops of the restricted Boltzmann machine. `gibbs.decision` decides their draws."""
