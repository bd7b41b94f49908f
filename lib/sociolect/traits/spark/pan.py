"""PAN's answer files: one for each scored author."""

from collections.abc import Sequence
from urllib.parse import quote

from lxml import etree

from sociolect.errors import SettingsError
from sociolect.runtime.parquet import read_table
from sociolect.runtime.storage import Place
from sociolect.tables import PAN_CLASSES, PAN_TRAITS, Status, Target

ANSWERS = "_pan"
_ATTRIBUTES = (*PAN_CLASSES, "variety", *PAN_TRAITS)


def check_pan_targets(targets: Sequence[Target]) -> None:
    if not any(target.name in _ATTRIBUTES for target in targets):
        raise SettingsError(f"--pan-answers needs a model of PAN's targets: {', '.join(_ATTRIBUTES)}.")


def write_pan_answers(folder: Place) -> None:
    """Write the answers for the profiles in `folder`, beside them."""
    profiles = read_table(folder, [], "profiles")
    names = [name for name in _ATTRIBUTES if name in profiles.columns]
    for row in (
        profiles.where(f"status = '{Status.SCORED}'").select("user_id", "lang", *names).toLocalIterator()
    ):
        author = etree.Element("author", id=row.user_id, type="twitter", lang=row.lang)
        for name in names:
            if row[name] is not None:
                author.set(name, f"{row[name]:.4f}" if isinstance(row[name], float) else row[name])
        (folder / ANSWERS / f"{quote(row.user_id, safe='')}.xml").write_bytes(etree.tostring(author) + b"\n")
