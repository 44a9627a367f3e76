"""From labelled files to a learning curve, and to a classifier that can be saved."""
