"""A model's own copy of its files."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

from sociolect.errors import SettingsError
from sociolect.traits.storage.manifest import CARD, ENCODER, FOLD_WEIGHTS, MANIFEST, WEIGHTS


class PrivateFolder:
    """A temporary folder that only its owner can read. It is removed with this object, and pickled whole."""

    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="sociolect-"))
        weakref.finalize(self, _remove, self.path, os.getpid())
        for name, content in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        files = filter(Path.is_file, self.path.rglob("*"))
        return PrivateFolder, ({str(file.relative_to(self.path)): file.read_bytes() for file in files},)


def on_this_machine(path: str | os.PathLike[str]) -> Path:
    """An absolute path, from a path or a file: URI."""
    location = os.fspath(path)
    if location.startswith("file:/"):
        return Path("/", location.removeprefix("file:").lstrip("/"))
    if "://" in location:
        raise SettingsError(
            f"{location} is not on this machine. Give a session that can reach it, as spark=."
        )
    return Path(os.path.abspath(os.path.expanduser(location)))


def local_model(path: str | os.PathLike[str]) -> Path:
    """The model folder that a path means. The folder of a `run` stands for its model."""
    folder = on_this_machine(path)
    if not folder.exists():
        raise SettingsError(f"The model {folder} does not exist.")
    is_run = not (folder / MANIFEST).exists() and (folder / "model" / MANIFEST).exists()
    return folder / "model" if is_run else folder


def copy_model(source: Path) -> PrivateFolder:
    """Copy the parts of a model that a folder has, and nothing else that lies in it."""
    copy = PrivateFolder()
    try:
        for name in (MANIFEST, WEIGHTS, FOLD_WEIGHTS, CARD):
            if (source / name).is_file():
                shutil.copyfile(source / name, copy.path / name)
        if (source / MANIFEST).is_file() and (source / ENCODER).is_dir():
            shutil.copytree(source / ENCODER, copy.path / ENCODER)
    except OSError as error:
        raise SettingsError(f"The model {source} cannot be read: {error}.") from None
    return copy


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker shares the folder, and must leave it.
        shutil.rmtree(path, ignore_errors=True)
