"""Who may read a folder."""

import os

from sociolect.runtime.jvm import set_permission
from sociolect.runtime.storage import Place


def set_readers(folder: Place, *, private: bool) -> None:
    """Let only the owner read a folder and the files in it, or else everyone. Object stores ignore this."""
    folder_mode, file_mode = (0o700, 0o600) if private else (0o755, 0o644)
    files = [folder / name for name in folder.children() if not (folder / name).is_folder()]
    for place, mode in [(folder, folder_mode), *((file, file_mode) for file in files)]:
        if place.is_local:
            os.chmod(place.location, mode)
        else:
            set_permission(place.spark, place.location, mode)
