"""Files: models in the saved format and those of other tools, and tables of data."""
