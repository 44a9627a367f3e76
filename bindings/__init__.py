"""Ways into the engine from outside Python."""
