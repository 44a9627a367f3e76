"""The tables of the benchmarks on stores and clusters."""

from glauber.engine.runs.relay import LONGEST_LEG, OVERHEADS_A_LEG

from ..tables import against, figure, table
from .cases import CORES, LEAST_EFFICIENCY, MOST_OVERHEAD, MOST_RESIDENT, STATE_BYTES

PACKAGES = ("numba", "numpy", "zarr", "distributed")


def storing(infos):
    overheads = {}
    for info in infos:
        overheads.setdefault(info["case"], []).append(info["overhead"])
    rows = [
        (name, *(f"**{each:+.0%}**" for each in both), against(25, max(both) <= MOST_OVERHEAD, "%"))
        for name, both in overheads.items()
    ]
    return table(["extra time to store every 10th sweep", "one thread", "two", "target"], *rows)


def memory(infos):
    found = infos[0]["memory"]
    head = f"{STATE_BYTES / 1e9:g} GB of int8 states, {figure(found['disk'] / 1e9)} GB on disk"
    (wrote, peak), (read, read_peak) = found["write"], found["read"]
    target = against(MOST_RESIDENT / 1e6, peak < MOST_RESIDENT, " MB")
    return table(
        [head, "seconds", "peak resident", "target"],
        ["sample and store", figure(wrote), f"**{figure(peak / 1e6)} MB**", target],
        ["open, slice and summarise", figure(read), f"{figure(read_peak / 1e6)} MB", ""],
    )


def workers(infos):
    rows = []
    for info in infos:
        local, spread = info["workers"]
        target = against(100 * LEAST_EFFICIENCY, local / spread >= LEAST_EFFICIENCY, "%")
        title = "into a store" if info["is_stored"] else "in memory"
        rows.append(
            (title, f"{local:.1f} s", f"{spread:.1f} s", f"**{local / spread:.0%}**", target)
        )
    return table(["3D glass", "two threads", "two one-thread workers", "speed", "target"], *rows)


def projection(infos):
    overhead = CORES * (task := infos[0]["task"])
    leg = max(LONGEST_LEG, OVERHEADS_A_LEG * overhead)
    return (
        f"A task costs {figure(1e3 * task)} ms, measured. **Projected, not measured:** on "
        f"{CORES:,} cores a leg of {leg:.0f} s would lose {overhead:.1f} s to its tasks, "
        f"and so keep {leg / (leg + overhead):.0%} of the cores' speed."
    )


def sections(benchmarks):
    parts = {"overhead": storing, "memory": memory, "workers": workers, "task": projection}
    infos = [each["extra_info"] for each in benchmarks]
    chosen = {key: [info for info in infos if key in info] for key in parts}
    return [write(chosen[key]) for key, write in parts.items() if chosen[key]]
