"""Small pictures and folders of them."""

import numpy as np
from PIL import Image


def picture(label, number, side=12):
    """Noise, which is darker for a cat."""
    random = np.random.default_rng([number, *label.encode(errors="replace")])
    low = 0 if label == "cat" else 100
    return Image.fromarray(random.integers(low, low + 156, (side, side, 3), np.uint8))


def write_pets(root, pattern="{label}/{number}.png", numbers=range(12), labels=("cat", "dog")):
    for label in labels:
        for number in numbers:
            path = root / pattern.format(label=label, number=number)
            path.parent.mkdir(parents=True, exist_ok=True)
            picture(label, number).save(path)
    return root
