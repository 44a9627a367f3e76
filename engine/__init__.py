"""The Python API: checks input once, packs it, schedules kernel calls and wraps results."""
