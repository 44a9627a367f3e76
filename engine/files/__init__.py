"""Model files: the saved format, and the text formats of other tools."""
