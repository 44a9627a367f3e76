"""The images in a folder, and the labels that its layout gives them."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .table import listed

# Some of these cannot be read. They are then named as skipped, and not lost among other files.
_IMAGE = re.compile(
    r"[^.]*|.*\.(jpe?g?|jfif|a?png|gif|bmp|p[bgpn]m|tiff?|webp|avif|hei[cf]|jxl|jp2)",
    re.IGNORECASE | re.DOTALL,
)
_CLUTTER = ("thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir")
_NUMBERED = re.compile(r"(.*?[^\W\d_].*?)(?:[._ -]\d+| \(\d+\))(?: \(\d+\)| -? ?[cC]opy.*)?\.\w+")
_TRAINING = re.compile(r"train(ing)?([ _-]?(set|data))?", re.IGNORECASE)
_TESTING = re.compile(r"test(ing)?([ _-]?(set|data))?", re.IGNORECASE)
_VALIDATION = re.compile(r"val(id|idation)?([ _-]?(set|data))?", re.IGNORECASE)


class Listing(NamedTuple):
    """Each image's label, by its path. `strays` are the images that the layout gives none."""

    labels: dict[str, str]
    strays: list[str]


def is_image(path: str) -> bool:
    """By its name. One without an extension may be."""
    return bool(_IMAGE.fullmatch(os.path.basename(path)))


def images_under(folder: str, notices: list[str]) -> list[str]:
    """At any depth, in an order that does not depend on the file system."""
    images, others = list[str](), list[str]()
    for path in _files(folder, ()):
        (images if is_image(path) else others).append(path)
    if others:
        notices.append(
            f"passed over {len(others):,} files that are not images: {listed(others, 5)}"
        )
    if not images:
        raise ValueError(f"{folder}: the folder holds no images")
    return images


def read_layout(folder: str, notices: list[str]) -> tuple[Listing, Listing | None]:
    """The labelled images, and those of the folder's own test set if it has one."""
    top = _level(folder, images_under(folder, notices))
    training, *testing = (
        next(filter(pattern.fullmatch, top.folders), None)
        for pattern in (_TRAINING, _TESTING, _VALIDATION)
    )
    test = next(filter(None, testing), None)
    pool = _listing(top.inside(training)) if training else None
    # A "train" without classes in it is itself a class, beside "car" and "ship".
    if pool is None or not (test or len(set(pool.labels.values())) > 1):
        return _labelled(folder, _listing(top)), None
    fixed = _listing(top.inside(test)) if test else None
    given = set(fixed.labels.values()) if fixed else set()
    if len(given) < 2 and given.isdisjoint(pool.labels.values()):  # as Kaggle's test set is
        fixed = test = None
    unused = [name for name in top.folders if name not in (training, test)]
    if unused := [*unused, *map(os.path.basename, top.loose)]:
        notices.append(
            f"{folder}: passed over {listed(unused, 5)}, as neither the training set nor a "
            "labelled test set"
        )
    return _labelled(folder, pool), fixed


def _files(folder: str, above: tuple[str, ...]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads back up
        return
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
            continue
        if entry.is_dir():
            yield from _files(entry.path, (*above, real))
        elif entry.is_file() or not os.path.exists(entry.path):  # a broken link is to be named
            yield entry.path


class _Level(NamedTuple):
    """A folder's own images, and those under each of its subfolders."""

    path: str
    loose: list[str]
    folders: dict[str, list[str]]

    def inside(self, name: str) -> "_Level":
        return _level(os.path.join(self.path, name), self.folders[name])


def _level(folder: str, paths: list[str]) -> _Level:
    """Looks through any folders that only wrap another, as unpacking an archive leaves them."""
    level, start = _Level(folder, [], {}), len(os.path.join(folder, ""))
    for path in paths:
        name, is_folder, _ = path[start:].partition(os.sep)
        (level.folders.setdefault(name, []) if is_folder else level.loose).append(path)
    if not level.loose and len(level.folders) == 1 and (inner := level.inside(name)).folders:
        return inner
    return level


def _listing(level: _Level) -> Listing:
    by_folder = {path: name for name, paths in level.folders.items() for path in paths}
    if len(level.folders) > 1 and len(by_folder) >= len(level.loose):
        return Listing(by_folder, level.loose)
    found = (
        (path, _NUMBERED.fullmatch(os.path.basename(path))) for path in level.loose or by_folder
    )
    by_name = {path: match[1] for path, match in found if match}
    if not level.loose and len(set(by_name.values())) < 2:
        return Listing(by_folder, [])
    return Listing(by_name, [path for path in (*level.loose, *by_folder) if path not in by_name])


def _labelled(folder: str, listing: Listing) -> Listing:
    if not listing.labels:
        raise ValueError(
            f"{folder}: the images have no labels: put them in a folder for each class, or name "
            "them as in cat.1.jpg and dog.1.jpg"
        )
    return listing
