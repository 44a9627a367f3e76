"""The tables of the backend's benchmarks."""

from ..tables import against, figure, table

PACKAGES = ("numba", "numpy", "scipy")

C_MICROSECONDS, STEPPER_MICROSECONDS, LARGE_RATIO = 1, 20, 0.95


def small_row(title, seconds):
    times = [figure(1e6 * seconds[who]) for who in ("C", "Numba", "Python")]
    met = 1e6 * seconds["C"] < C_MICROSECONDS
    return [title, f"**{times[0]}**", against(C_MICROSECONDS, met, ""), *times[1:]]


def stepper_row(call, results):
    times = [1e6 * each["seconds"][call] for each in results]
    met = max(times) < STEPPER_MICROSECONDS
    return [
        call,
        *(f"**{figure(time)}**" for time in times),
        against(STEPPER_MICROSECONDS, met, ""),
    ]


def large_row(title, seconds):
    ratio = seconds["Python"] / seconds["C"]
    times = [figure(1e3 * seconds[who]) for who in ("C", "Numba", "Python")]
    return [title, *times, f"**{ratio:.2f}x**", against(LARGE_RATIO, ratio >= LARGE_RATIO, "x")]


def sections(benchmarks):
    results = [each["extra_info"] for each in benchmarks]
    steppers = [each for each in results if each.get("is_stepper")]
    calls = [each for each in results if each not in steppers]
    return [
        "Microseconds for a tiny call, with its kernels. The target is for what a call adds to its "
        "kernels, which these whole calls overstate:",
        table(
            ["call", "C", "target", "Numba", "Python API"],
            *(small_row(each["title"], each["seconds"]) for each in calls if each["is_small"]),
        ),
        "Microseconds for a `Stepper` call on 4 chains of 9 units, with its kernels:",
        table(
            ["call", *(each["title"] for each in steppers), "target"],
            *(stepper_row(call, steppers) for each in steppers[:1] for call in each["seconds"]),
        ),
        "Milliseconds for a large call, on one thread:",
        table(
            ["call", "C", "Numba", "Python API", "speed of C against Python", "target"],
            *(large_row(each["title"], each["seconds"]) for each in calls if not each["is_small"]),
        ),
    ]
