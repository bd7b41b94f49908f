import pytest

from sociolect.errors import SettingsError
from sociolect.settings.commands import resolve


def settings(**given):
    return resolve("ingest", {"posts": "p", "out": "o", **given})


def test_values_are_normalised():
    assert [settings(lang=tag).lang for tag in ("en-GB", "nld", "iw", "Spanish")] == ["en", "nl", "he", "es"]
    assert settings(since="2024-01-31T12:00+01:00").since.isoformat() == "2024-01-31T11:00:00+00:00"


@pytest.mark.parametrize(
    "given",
    [
        {"lang": "und"},
        {"encoding": "zip"},
        {"since": "2024"},
        {"since": "2024-02-01", "until": "2024-01-01"},
        {"hash_user_ids": True},
    ],
)
def test_bad_values_name_their_flag(given, monkeypatch):
    monkeypatch.delenv("SOCIOLECT_ID_KEY", raising=False)
    with pytest.raises(SettingsError, match="--" + next(iter(given)).replace("_", "-")):
        settings(**given)


def test_what_is_recorded_tells_keys_apart_and_holds_neither(monkeypatch):
    recorded = []
    for key in ("first secret, long enough", "second secret, long enough"):
        monkeypatch.setenv("SOCIOLECT_ID_KEY", key)
        recorded.append(settings(hash_user_ids=True).model_dump_json())
    assert recorded[0] != recorded[1]
    assert "secret" not in "".join(recorded) + repr(settings(hash_user_ids=True))
