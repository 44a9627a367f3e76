"""An image file as a viewer would show it, shrunk to a square of RGB bytes.

Run as a script, this is a helper process of `images.py`. So it imports nothing of Glauber's.
"""

import contextlib
import functools
import io
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

MOST_PIXELS = 89_000_000
"""Just below the size that Pillow suspects of being a decompression bomb."""

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
_OVERSIZED = f"it has more than {MOST_PIXELS:,} pixels"
_READ_AT_ONCE = 2**20  # bytes
_DECODED_ALONE = 2**22  # pixels
_one_large_image = threading.Lock()
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@contextlib.contextmanager
def strict_and_quiet() -> Iterator[None]:
    """Other libraries tell Pillow to pad truncated files, and it warns of harmless metadata."""
    before, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = before


def reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is damaged, or is not JPEG, PNG, GIF, BMP, PPM, TIFF, WebP or AVIF"
    if isinstance(error, Image.DecompressionBombError):
        return _OVERSIZED
    if isinstance(error, EOFError):
        return "it is empty"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"it is damaged or cut short ({error})"


def read_image(path: str, size: int, most_decoded: int = MOST_PIXELS) -> bytes:
    if not (length := os.stat(path).st_size):
        raise EOFError
    with open(path, "rb", buffering=0 if length < _READ_AT_ONCE else -1) as file:
        source = io.BytesIO(file.read(length)) if length < _READ_AT_ONCE else file
        image: Image.Image = Image.open(source, formats=_FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        if min(image.size) >= 2 * size:
            image.draft(None, (size, size))  # JPEG decodes at down to an eighth of its size
        if (decoded := image.width * image.height) > most_decoded:
            raise Image.DecompressionBombError
        with _one_large_image if decoded > _DECODED_ALONE else contextlib.nullcontext():
            image.load()
            turn, profile = _turn(image), image.info.get("icc_profile")
            image = _opaque(_in_bytes(image))
            if image.size != (size, size):
                image = image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3)
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if turn is not None:
        image = image.transpose(turn)
    return (image if image.mode == "RGB" else image.convert("RGB")).tobytes()


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # a viewer shows a picture whose metadata is damaged
        return None


def _in_bytes(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys at 255, and so turns most pictures white."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    import numpy as np

    levels = np.asarray(image)
    top = np.nanmax(levels)
    white = (1 if top <= 1 else max(255, top)) if image.mode == "F" else max(65535, top)
    grey = np.nan_to_num(levels * np.float32(255 / white), copy=False).clip(0, 255).round()
    if "transparency" in image.info:
        grey[levels == image.info["transparency"]] = 255
    return Image.fromarray(grey.astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """On white, in a mode that Pillow can resample."""
    if image.has_transparency_data:
        layer, page = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


@functools.lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None for a profile that is damaged or does not suit the picture, which viewers ignore."""
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # so that threads can share it
        )
    except ImageCms.PyCMSError:
        return None


def _serve() -> None:
    """Answers each batch of paths. None leaves a faulty or a large image to the parent."""
    while True:
        paths, size = pickle.load(sys.stdin.buffer)
        images: list[bytes | None] = [None] * len(paths)
        for at, path in enumerate(paths):
            with contextlib.suppress(Exception):
                images[at] = read_image(path, size, _DECODED_ALONE)
        pickle.dump(images, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    with strict_and_quiet(), contextlib.suppress(EOFError):
        _serve()
