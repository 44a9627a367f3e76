"""Redraws the gallery with the real commands, and shrinks each figure for the page."""

import subprocess
import sys
from pathlib import Path

from PIL import Image

from glauber.bindings.demos import DEMOS

for name in sys.argv[1:] or DEMOS:
    path = Path(__file__).with_name(f"{name}.png")
    command = "glauber", "demo", name, "--seed", "0", "--plot", path
    subprocess.run([sys.executable, "-m", *command], check=True)
    with Image.open(path) as figure:
        small = figure.convert("RGB").resize((1300, 1300 * figure.height // figure.width))
    small.quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
