"""Zarr's access to a store's chunks, which here must be whole, lasting and present."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr
from zarr.storage import LocalStore, StorePath

from .columns import Column
from .folder import Pen, damaged


class _Chunks(LocalStore):
    def __init__(self, root: Path, pen: Pen | None, must_exist: bool) -> None:
        super().__init__(root, read_only=True)  # else it would create a folder that is missing
        self._pen, self._must_exist, self._is_open = pen, must_exist, True

    def get_sync(self, key: str, **options: Any) -> Any:
        chunk = super().get_sync(key, **options)
        if chunk is None and self._must_exist:  # Zarr would fill in zeros
            raise damaged(self.root, key)
        return chunk

    def set_sync(self, key: str, value: Any) -> None:
        assert self._pen is not None
        with self._pen.writing(key) as file:
            file.write(value.as_buffer_like())

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        options = {"prototype": prototype, "byte_range": byte_range}
        return await asyncio.to_thread(self.get_sync, key, **options)

    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self.set_sync, key, value)


@contextmanager
def opened(
    root: Path, name: str, column: Column, draws: int, pen: Pen | None = None, fresh: bool = False
) -> Iterator[Any]:
    """A column's first `draws`, as a Zarr array. With `fresh`, its chunks need not exist yet."""
    place = StorePath(_Chunks(root, pen, not fresh), name)
    array = zarr.Array.from_dict(place, column.metadata(draws))
    try:
        yield array.with_config({"write_empty_chunks": True})
    except ValueError as error:
        if "checksum" not in str(error):
            raise
        raise damaged(root, f"a chunk of {name}") from error
