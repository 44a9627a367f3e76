"""What Glauber saves: `.npz` archives of plain arrays, under a JSON header with a version."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np

from .. import memory
from .atomic import replacing

Saved = TypeVar("Saved")

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError)


class Format(NamedTuple):
    thing: str
    version: int

    def save(
        self,
        path: str | os.PathLike[str],
        header: dict[str, Any],
        arrays: dict[str, Any],
        default: Callable[[object], object] | None = None,
    ) -> None:
        """`default` is that of `json.dumps`."""
        about = {"format": f"glauber-{self.thing}", "version": self.version, "arrays": list(arrays)}
        text = json.dumps(about | header, default=default)
        with replacing(Path(path)) as file:
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)

    def load(
        self, file: IO[bytes], build: Callable[[dict[str, Any], dict[str, Any]], Saved]
    ) -> Saved:
        """`build(header, arrays)`."""
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return build(*self._contents(archive))
        except _DAMAGE as error:
            raise ValueError(f"the saved {self.thing} is damaged or cut short ({error})") from error

    def _contents(self, archive: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        size = sum(member.file_size for member in archive.zip.infolist())
        memory.require(2 * size, f"reading this {self.thing}", "use a machine with more")
        header = json.loads(archive["header"].tobytes()) if "header" in archive else None
        if not isinstance(header, dict) or header.get("format") != f"glauber-{self.thing}":
            raise ValueError(f"this archive is not a {self.thing} saved by Glauber")
        if header["version"] != self.version:
            raise ValueError(
                f"the {self.thing} has format version {header['version']}, and this Glauber reads "
                f"version {self.version}: upgrade Glauber"
            )
        # The header lists the arrays, so that a damaged name cannot pass for an absent array.
        return header, {name: archive[name] for name in header["arrays"]}
