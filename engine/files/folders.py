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
_SET = r"([ _-]?(set|data|images?|imgs?|\d+))?"
_TRAINING = re.compile(rf"(.*[ _.-]|)train(ing)?{_SET}", re.IGNORECASE)
_TESTING = re.compile(rf"(.*[ _.-]|)test(ing)?{_SET}", re.IGNORECASE)
_VALIDATION = re.compile(rf"(.*[ _.-]|)val(id|idation)?{_SET}", re.IGNORECASE)


class Listing(NamedTuple):
    """Each image's label, by its path. `strays` are the images that the layout gives none."""

    labels: dict[str, str]
    strays: list[str]


def is_image(path: str) -> bool:
    """By its name. One without an extension may be."""
    return bool(_IMAGE.fullmatch(os.path.basename(path)))


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def passed_over(paths: list[str]) -> str:
    return f"passed over {len(paths):,} files that are not images: {listed(paths, 5)}"


def images_under(folder: str, notices: list[str]) -> list[str]:
    """At any depth, in an order that does not depend on the file system."""
    images, others = list[str](), list[str]()
    for path in _files(folder, ()):
        (images if is_image(path) else others).append(path)
    if others:
        notices.append(passed_over(others))
    if not images:
        raise ValueError(f"{folder}: the folder holds no images")
    return images


def read_layout(folder: str, notices: list[str]) -> tuple[Listing, Listing | None]:
    """The labelled images, and those of the folder's own test set if it has one."""
    top = _level(folder, images_under(folder, notices))
    sets = (name for name in sorted(top.folders, key=len) if _is_training_set(top, name))
    if (training := next(sets, None)) is None:
        return _labelled(folder, _listing(top)), None
    pool, fixed, test = _listing(top.inside(training)), None, None
    for name in _test_sets(top, training):
        given = set((listing := _listing(top.inside(name))).labels.values())
        if len(given) > 1 or given.intersection(pool.labels.values()):  # unlike Kaggle's test set
            fixed, test = listing, name
            break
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
        if is_clutter(entry.name):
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
    if len(level.folders) == 1 and not any(map(_named_label, level.loose)):
        inner = level.inside(*level.folders)
        if inner.folders or level.loose:  # a LICENSE or a figure may lie beside the wrapper
            return inner._replace(loose=inner.loose + level.loose)
    return level


def _test_sets(top: _Level, training: str) -> list[str]:
    """The folders that go with it, as seg_test does with seg_train. The likeliest is first."""
    return [
        name
        for pattern in (_TESTING, _VALIDATION)
        for name in sorted(top.folders, key=len)
        if (match := pattern.fullmatch(name))
        and match[1].lower() == training.lower().rpartition("train")[0]
    ]


def _is_training_set(top: _Level, name: str) -> bool:
    """A "train" may also be a class, beside "car" and "ship"."""
    if not (match := _TRAINING.fullmatch(name)):
        return False
    if _test_sets(top, name):
        return True
    inside, others = top.inside(name), [top.inside(other) for other in top.folders if other != name]
    nested = {folder for other in others for folder in other.folders}
    if not match[1] and len(inside.folders) > 1 and (not nested or nested & inside.folders.keys()):
        return True
    is_alone = len(others) < (1 if match[1] else 2)
    return is_alone and len(set(_listing(inside).labels.values())) > 1


def _named_label(path: str) -> str | None:
    return match[1] if (match := _NUMBERED.fullmatch(os.path.basename(path))) else None


def _listing(level: _Level) -> Listing:
    by_folder = {path: name for name, paths in level.folders.items() for path in paths}
    if len(level.folders) > 1 and len(by_folder) >= len(level.loose):
        return Listing(by_folder, level.loose)
    by_name = {path: label for path in level.loose or by_folder if (label := _named_label(path))}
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
