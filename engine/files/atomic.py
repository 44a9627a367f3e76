"""Files that are either whole or absent, whenever the process or the power stops."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk.

    Until then it lies in the folder `drafts`, or beside `path`.
    """
    path = path.resolve()  # through a link, not over it
    draft = (drafts or path.parent) / f".glauber-{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
