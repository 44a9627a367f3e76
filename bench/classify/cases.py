"""The data of each case, and what it must reach."""

import io
import tarfile
from typing import NamedTuple

import numpy as np
from PIL import Image

PHOTOGRAPHS, PHOTOGRAPH_SIZE, MOST_BYTES = 25_000, (500, 375), 10**9


class Case(NamedTuple):
    title: str
    source: str
    rounds: int = 1
    ratio: float | None = None
    errors: dict[str, float] | None = None

    def unpacked(self, data, folder):
        if not self.source.endswith(".tar.gz"):
            return data / self.source
        with tarfile.open(data / self.source) as archive:
            archive.extractall(folder, filter="data")
        return next(folder.iterdir())


CASES = {
    "cifar": Case(
        "CIFAR cats and dogs, 7,000 JPEGs of 32 x 32",
        "images/cifar10_cat_dog.tar.gz",
        rounds=3,
        ratio=3,
        errors={"knn": 0.40 + 0.015, "linear": 0.39 + 0.015},
    ),
    "pets": Case("Asirra cats and dogs, 402 JPEGs of 180 x 180", "images/petimages_180.tar.gz"),
    "mnist": Case("MNIST as CSV, 5,000 x 784", "vectors/mnist_5k.csv.gz"),
}


def write_photographs(folder):
    """Smooth random scenes. Encoding each would take a minute, so 50 share a scene.

    They differ in the JPEG's first quantisation step, and so in contrast: none is a copy.
    """
    random, versions = np.random.default_rng(0), 50
    for scene in range(PHOTOGRAPHS // versions):
        colours = random.integers(64, 192, (9, 12, 3), np.uint8)
        image = Image.fromarray(colours).resize(PHOTOGRAPH_SIZE, Image.Resampling.BICUBIC)
        image.save(file := io.BytesIO(), "JPEG", quality=30)
        content = bytearray(file.getvalue())
        for version in range(versions):
            content[content.index(b"\xff\xdb") + 5] = 1 + version
            name = f"{('cat', 'dog')[scene % 2]}.{scene * versions + version}.jpg"
            (folder / name).write_bytes(content)
