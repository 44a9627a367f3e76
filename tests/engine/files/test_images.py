import io
import os
import struct
import sys
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageFile, ImageOps, JpegImagePlugin

from glauber.engine.driver import Driver
from glauber.engine.files import image, images
from glauber.engine.files.folders import read_layout
from tests.image_cases import picture, write_pets

QUARTERS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [120, 120, 120]]], np.uint8)
SCENE = Image.fromarray(QUARTERS).resize((96, 64), Image.Resampling.NEAREST)
GREY = np.asarray(SCENE.convert("L"))


def encoded(source, kind="PNG", **options):
    source.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def run(*contents, size=8, threads=1):
        paths = [str(tmp_path / f"{number}.jpg") for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            (tmp_path / path).write_bytes(content)
        with Driver(threads) as driver:
            pixels, faults = images.read_images(paths, size, driver)
        return pixels.reshape(-1, size, size, 3), {paths.index(p): why for p, why in faults.items()}

    return run


def assert_shows(read, content, colours):
    (pixels,), faults = read(content)
    assert not faults
    assert np.abs(pixels[1::5, 1::5].astype(int) - colours).max() <= 6


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COLOURED = {
    **{kind: encoded(SCENE, kind) for kind in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "PPM", "WEBP")},
    "large": encoded(SCENE.resize((1500, 2000)), "JPEG"),
    "progressive": encoded(SCENE, "JPEG", progressive=True),
    "palette": encoded(SCENE.quantize(4)),
    "opaque alpha": encoded(SCENE.convert("RGBA")),
    "CMYK": encoded(SCENE.convert("CMYK"), "JPEG"),
    "profile": encoded(SCENE, icc_profile=SRGB),
    "damaged profile": encoded(SCENE, icc_profile=b"nonsense"),
    "damaged EXIF": encoded(SCENE, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0"),
    "animated": encoded(SCENE, "GIF", save_all=True, append_images=[SCENE.rotate(90)]),
}
GREYS = {
    "8 bits": encoded(SCENE.convert("L")),
    "with alpha": encoded(SCENE.convert("LA")),
    **{
        f"16 bits, {kind}": encoded(Image.fromarray(GREY.astype(np.uint16) * 257), kind)
        for kind in ("PNG", "TIFF", "PPM")
    },
    "big-endian": encoded(Image.fromarray((GREY.astype(int) * 256).astype(">u2")), "TIFF"),
    "float": encoded(Image.fromarray(GREY / np.float32(255)), "TIFF"),
}


@pytest.mark.parametrize("name", COLOURED)
def test_colours_are_those_of_the_scene(read, name):
    assert_shows(read, COLOURED[name], QUARTERS)


@pytest.mark.parametrize("name", GREYS)
def test_greys_keep_their_levels(read, name):
    assert_shows(read, GREYS[name], GREY[::32, ::48, None])


def test_a_colour_profile_is_applied(read):
    swapped = SRGB.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    assert_shows(read, encoded(SCENE, icc_profile=swapped), QUARTERS[..., ::-1])


def test_what_is_transparent_shows_white(read):
    expected, layer, palette = QUARTERS.copy(), np.array(SCENE.convert("RGBA")), SCENE.quantize(4)
    expected[0, 0], layer[:32, :48] = 255, 0
    assert_shows(read, encoded(Image.fromarray(layer)), expected)
    assert_shows(read, encoded(palette, transparency=palette.getpixel((0, 0))), expected)
    assert_shows(read, encoded(SCENE, transparency=(200, 30, 30)), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(read, kind, orientation):
    exif, corners = Image.Exif(), Image.fromarray(QUARTERS)
    exif[274] = corners.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(corners))
    assert_shows(read, encoded(SCENE, kind, exif=exif.tobytes()), expected)


def with_size(png, width, height):
    chunk = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]


def faulty():
    noise = picture("cat", 0, side=64)
    halves = [encoded(noise, kind) for kind in ("JPEG", "PNG", "GIF", "BMP")]
    oversized = [with_size(encoded(noise), side, side) for side in (10_000, 50_000)]
    return [b"", b"<html>", *oversized, *(whole[: len(whole) // 2] for whole in halves)]


def test_faulty_images_are_named_with_their_fault(read, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    pixels, faults = read(*faulty(), COLOURED["PNG"])
    causes = ["empty", "is not JPEG", *["more than 89,000,000 pixels"] * 2, *["cut short"] * 4]
    assert list(faults) == list(range(8))
    assert all(cause in fault for cause, fault in zip(causes, faults.values(), strict=True))
    assert_array_equal(pixels, read(COLOURED["PNG"])[0])
    assert ImageFile.LOAD_TRUNCATED_IMAGES


def test_a_large_jpeg_is_decoded_small(read, monkeypatch):
    sizes, load = [], JpegImagePlugin.JpegImageFile.load
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load", lambda self: sizes.append(self.size) or load(self)
    )
    read(COLOURED["large"])
    assert set(sizes) == {(188, 250)}


@pytest.mark.parametrize("helper", ["works", "dies", "cannot start"])
def test_helper_processes_change_nothing(read, monkeypatch, tmp_path, helper):
    contents = [*COLOURED.values(), *faulty(), *GREYS.values()] * 3
    expected, read_here, read_image = read(*contents), [], image.read_image
    monkeypatch.setattr(images, "_WORTH_A_PROCESS", 10)
    monkeypatch.setattr(image, "read_image", lambda *a: read_here.append(a) or read_image(*a))
    if helper == "dies":
        monkeypatch.setattr(image, "__file__", str(tmp_path / "absent.py"))
    if helper == "cannot start":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    pixels, faults = read(*contents, threads=3)
    assert_array_equal(pixels, expected[0])
    assert faults == expected[1]
    assert (len(read_here) < len(contents)) == (helper == "works")


def layout(root):
    listings = read_layout(str(root), notices := [])
    return [each and sorted(each.labels.values()) for each in listings], listings[0].strays, notices


PETS = ["cat", "cat", "dog", "dog"]


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{number}.png",
        "{label}/{number}.JPG",
        "{label}/deeper/{number}.png",
        "{label}/img_{number}.png",
        "archive/PetImages/{label}/{number}.png",
        "{label}.{number}.jpg",
        "{label}_{number}.jpg",
        "{label} ({number}).jpg",
        "train/{label}/{number}.png",
        "train/train/{label}.{number}.jpg",
        "photos/{label}.{number}.jpg",
    ],
)
def test_layouts_give_labels_and_clutter_is_passed_over(tmp_path, pattern):
    write_pets(tmp_path, pattern, range(2))
    for folder in [tmp_path, *(path for path in tmp_path.rglob("*") if path.is_dir())]:
        for name in "Thumbs.db", ".DS_Store", "._cat.1.jpg", "desktop.ini":
            (folder / name).write_text("clutter")
        write_pets(folder / ".ipynb_checkpoints", numbers=[7])
        write_pets(folder / "__MACOSX", numbers=[7])
    assert layout(tmp_path) == ([PETS, None], [], [])


@pytest.mark.parametrize(
    "names",
    [
        ("train", "test"),
        ("Training_Set", "test_set"),
        ("train", "val"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("train_images", "test_images"),
        ("train2017", "val2017"),
    ],
)
@pytest.mark.parametrize("pattern", ["{label}/{number}.png", "{label}.{number}.png"])
def test_a_folder_may_hold_its_own_test_set(tmp_path, names, pattern):
    write_pets(tmp_path / names[0], pattern, range(2))
    write_pets(tmp_path / names[1], pattern, [5])
    assert layout(tmp_path) == ([PETS, ["cat", "dog"]], [], [])


@pytest.mark.parametrize(
    "pattern", ["test/{number}.png", "test1/{number}.png", "test/all/{number}.png"]
)
def test_an_unlabelled_test_set_is_passed_over_with_a_notice(tmp_path, pattern):
    write_pets(tmp_path, "train/{label}.{number}.png", range(2))
    write_pets(tmp_path, pattern, range(2))
    labels, _, (notice,) = layout(tmp_path)
    assert labels == [PETS, None]
    assert "passed over 'test" in notice


def test_a_train_may_be_a_vehicle(tmp_path):
    write_pets(tmp_path, numbers=[0], labels=["car", "train"])
    assert layout(tmp_path)[0] == [["car", "train"], None]


@pytest.mark.parametrize(
    "pattern",
    ["{label}/{label}_a_{number}.png", "{label}/{label}{number}/1.png"],
)
def test_a_train_among_other_classes_is_a_class_whatever_it_holds(tmp_path, pattern):
    labels = ["bullet_train", "crash_test", "test_tube", "train"]
    write_pets(tmp_path, pattern, range(2), labels)
    write_pets(tmp_path, pattern.replace("_a_", "_b_"), range(2), labels)
    (pool, fixed), *rest = layout(tmp_path)
    assert (sorted(set(pool)), fixed, rest) == (labels, None, [[], []])


@pytest.mark.parametrize("other", ["new/{number}.png", "dev/{label}/{number}.png"])
def test_a_training_set_is_found_among_other_folders(tmp_path, other):
    for pattern in "train/{label}/{number}.png", "samples/{number}.png", other:
        write_pets(tmp_path, pattern, range(2))
    assert layout(tmp_path)[0] == [PETS, None]


def test_a_validation_set_stands_in_for_an_unlabelled_test_set(tmp_path):
    for pattern in "train/{label}/{number}.png", "val/{label}/{number}.png", "test/{number}.png":
        write_pets(tmp_path, pattern, range(2))
    assert layout(tmp_path)[0] == [PETS, PETS]


@pytest.mark.parametrize("pattern", ["pets/{label}/{number}.png", "pets/{label}.{number}.png"])
@pytest.mark.parametrize("name", ["LICENSE", "curve.png"])
def test_a_file_beside_a_wrapping_folder_is_only_a_stray(tmp_path, pattern, name):
    (write_pets(tmp_path, pattern, range(2)) / name).touch()
    assert layout(tmp_path) == ([PETS, None], [str(tmp_path / name)], [])


def test_strays_and_other_files_are_named_and_a_loop_of_links_ends(tmp_path):
    write_pets(tmp_path, numbers=range(2))
    picture("cat", 9).save(tmp_path / "cover.png")
    (tmp_path / "cat" / "notes.txt").write_text("words")
    (tmp_path / "cat" / "up").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "cat" / "pipe.png")
    labels, strays, (notice,) = layout(tmp_path)
    assert (labels, strays) == ([PETS, None], [str(tmp_path / "cover.png")])
    assert "notes.txt" in notice
