"""The pieces of a Markdown report."""

from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def table(*rows):
    """Leaves out a column that has only its heading."""
    rows = list(zip(*(cells for cells in zip(*rows, strict=True) if any(cells[1:])), strict=True))
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def against(target, met, unit):
    return "" if target is None else f"{target:g}{unit}{'' if met else ' (missed)'}"


def setting(machine, packages, benchmarks):
    cpu = machine["cpu"]
    vectors = "with" if "avx512bw" in cpu.get("flags", ()) else "without"
    chip = f"{cpu['brand_raw']} (family {cpu.get('family')}, model {cpu.get('model')})"
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    blas = {name for result in benchmarks for name in result["extra_info"].get("blas", ())}
    kernels = f" and the BLAS kernels {', '.join(sorted(blas))}" if blas else ""
    return (
        f"Measured on {cpu['count']} cores of {chip} {vectors} AVX-512, with Python "
        f"{machine['python_version']}, {versions}{kernels}."
    )
