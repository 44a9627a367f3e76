"""Checks that the installed package has every module of the checkout, and that each imports."""

import importlib
from pathlib import Path

import glauber

checkout, installed = Path(__file__).parent.parent, Path(glauber.__file__).parent
assert not installed.is_relative_to(checkout), "this is the checkout, not the wheel"
assert (installed / "py.typed").exists()
for folder in ("bindings", "engine", "kernels"):
    for source in [*(checkout / folder).rglob("*.py"), *(checkout / folder).rglob("*.pyx")]:
        parts = source.relative_to(checkout).with_suffix("").parts
        importlib.import_module(".".join(["glauber", *parts]).removesuffix(".__init__"))
print(f"glauber {glauber.__version__} is whole")
