"""A store's folder: who may write to it, and its checkpoint."""

import json
import os
import re
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

import filelock
import numpy as np

from ..files.atomic import replacing
from ..sampling.chain_set import Arrays

FORMAT, VERSION = "glauber-run", 1

OWN = "glauber-run"
"""The subfolder that holds all that is not Zarr's."""

CHECKPOINT, MODEL, INPUTS = (f"{OWN}/{name}.npz" for name in ("checkpoint", "model", "inputs"))

IDENTITY = f"{OWN}/identity"

_DRAFTS = re.compile(r"drafts-[0-9a-f]{32}")
_BEFORE_A_CHECKPOINT = re.compile(
    rf"lock|identity|(model|inputs)\.npz|\.glauber-\w+\.tmp|{_DRAFTS.pattern}"
)

Header: TypeAlias = dict[str, Any]


@dataclass
class Pen:
    """The right to write to a store. Workers get copies.

    Every file is drafted in a folder whose name changes at each checkpoint. So a task that has
    outlived its leg or its client can no longer put anything in place.
    """

    root: Path
    drafts: Path
    unsettled: set[Path] = field(default_factory=set)  # folders with new names in them

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        if not self.drafts.is_dir():
            raise FileNotFoundError(
                f"cannot write to {self.root} from here. The client and every worker must see the "
                "same folder at that path, and it must stay in place during the run"
            )
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.root / name, self.drafts) as file:
            yield file
        self.unsettled.update(Path(name).parents)

    def settle(self) -> None:
        """Make the names of the files written so far outlast a power cut, as their bytes will."""
        while self.unsettled:
            descriptor = os.open(folder := self.root / self.unsettled.pop(), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(folder)) from error
            finally:
                os.close(descriptor)

    def write_json(self, name: str, document: Header) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(document, indent=1).encode())

    def write_checkpoint(self, header: Header, arrays: Arrays) -> None:
        self.drafts = self.drafts.rename(_new_drafts(self.root))
        text = json.dumps({"format": FORMAT, "version": VERSION} | header)
        with self.writing(CHECKPOINT) as file:
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
        self.settle()


def as_root(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"a store is the path of a folder, not {path!r}")
    if re.match(r"\w\w+:/|$", os.fspath(path)):  # `Path` leaves a URL one of its slashes
        raise ValueError(f"a store is a folder on a mounted file system, not {os.fspath(path)!r}")
    return Path(path).expanduser().resolve()


@contextmanager
def claim(root: Path) -> Iterator[Pen]:
    """Become the only writer of a run, or of a folder that is new or empty."""
    _refuse_anything_else(root)
    (root / OWN).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(root / OWN / "lock", blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()  # the system releases it when its process dies
    except filelock.Timeout:
        raise BlockingIOError(
            f"another call is writing to {root}: wait for it, or read it with open_run"
        ) from None
    try:
        _clear_drafts(root)
        (drafts := _new_drafts(root)).mkdir()
        yield Pen(root, drafts)
    finally:
        _clear_drafts(root)
        lock.release()


def read_checkpoint(root: Path, *prefixes: str) -> tuple[Header, Arrays]:
    """The header, and the arrays whose names start with any of these."""
    if not (root / CHECKPOINT).is_file():
        if not root.exists():
            raise FileNotFoundError(f"there is no run at {root}")
        raise ValueError(f"{root} is not a run stored by Glauber: it has no {CHECKPOINT}")
    with reading(root, CHECKPOINT) as archive:
        header = json.loads(archive["header"].tobytes())
        version = header["version"]
        names = [name for name in archive if name != "header" and name.startswith(prefixes)]
        arrays = {name: archive[name] for name in names}
    if version != VERSION:
        raise ValueError(
            f"{root} has format version {version}, and this Glauber reads version "
            f"{VERSION}: upgrade Glauber"
        )
    return header, arrays


@contextmanager
def reading(root: Path, name: str) -> Iterator[Any]:
    """One of the store's archives."""
    try:
        with (root / name).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            yield archive
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, FileNotFoundError) as error:
        raise damaged(root, name) from error


def check_identity(root: Path, identity: str) -> None:
    """A run reads from its path long after it was opened."""
    if not (root / IDENTITY).is_file() or (root / IDENTITY).read_text() != identity:
        raise ValueError(f"the run that was stored at {root} has been moved, removed or replaced")


def damaged(root: Path, name: str) -> ValueError:
    return ValueError(f"the run at {root} is damaged: {name} is missing, cut short or altered")


def _refuse_anything_else(root: Path) -> None:
    if root.is_dir():  # listed first, since a rival writer adds little before its checkpoint
        outer = {entry.name for entry in root.iterdir()}
        inner = {entry.name for entry in (root / OWN).glob("*")}
        is_begun = "lock" in inner and all(map(_BEFORE_A_CHECKPOINT.fullmatch, inner))
        if (outer <= {OWN} and (is_begun or not inner)) or (root / CHECKPOINT).is_file():
            return
        if is_begun:
            raise damaged(root, CHECKPOINT)
    if root.exists():
        raise FileExistsError(
            f"{root} exists and is not a run stored by Glauber: name a new or an empty folder"
        )


def _new_drafts(root: Path) -> Path:
    return root / OWN / f"drafts-{uuid.uuid4().hex}"


def _clear_drafts(root: Path) -> None:
    for drafts in (root / OWN).glob("drafts-*"):
        if _DRAFTS.fullmatch(drafts.name):
            shutil.rmtree(drafts, ignore_errors=True)
