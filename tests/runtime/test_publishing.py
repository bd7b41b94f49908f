import threading

import pytest

from sociolect import DataError, SettingsError
from sociolect.runtime import commit
from sociolect.runtime.publishing import publishes
from sociolect.settings.inputs import IngestSettings


@pytest.fixture
def job(spark, tmp_path):
    """A job that copies its input, and then does whatever it is told to."""
    (tmp_path / "input").write_text("first")

    def run(then=lambda: None, **settings):
        @publishes
        def copy(spark, settings, draft):
            (draft.folder / "part").write_bytes((tmp_path / "input").read_bytes())
            then()

        return copy(
            spark, IngestSettings(**{"posts": tmp_path / "input", "out": tmp_path / "out"} | settings)
        )

    return run


def state(folder):
    return sorted(path.name for path in folder.iterdir()), (folder / "out" / "part").read_text()


def fail(error):
    def raising():
        raise error

    return raising


def test_the_same_job_is_not_done_again_and_a_different_one_needs_overwrite(job, tmp_path):
    assert job() == job(fail(AssertionError))
    with pytest.raises(SettingsError, match="--overwrite"):
        job(lang="nl")
    (tmp_path / "input").write_text("second")
    with pytest.raises(SettingsError, match="--overwrite"):
        job()
    job(overwrite=True)
    assert state(tmp_path) == (["input", "out"], "second")


@pytest.mark.parametrize("error", [DataError("bad"), OSError(28, "No space left on device")])
def test_a_failed_overwrite_leaves_the_earlier_result_whole(job, tmp_path, error):
    job()
    (tmp_path / "input").write_text("second")
    with pytest.raises(type(error), match=r"bad|No space"):
        job(fail(error), overwrite=True)
    assert state(tmp_path) == (["input", "out"], "first")


def test_a_folder_of_someone_elses_is_never_replaced(job, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "part").write_text("thesis")
    with pytest.raises(SettingsError, match="did not write it"):
        job(overwrite=True)
    assert state(tmp_path)[1] == "thesis"


def test_a_folder_that_holds_the_input_is_never_replaced_even_through_a_link(job, tmp_path):
    job()
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with pytest.raises(SettingsError, match="holds the input"):
        job(posts=tmp_path / "link" / "part", overwrite=True)


def test_an_out_inside_the_input_is_refused_since_the_next_job_would_read_it(job, tmp_path):
    with pytest.raises(SettingsError, match="inside the input"):
        job(posts=tmp_path)


def test_an_out_that_cannot_be_written_is_named(job, tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(SettingsError, match=f"--out {tmp_path}/file/below/out cannot be written .*is a file"):
        job(out=tmp_path / "file" / "below" / "out")


def test_a_second_job_on_one_out_is_refused(job, tmp_path):
    writing, refused = threading.Event(), threading.Event()
    first = threading.Thread(target=job, args=[lambda: (writing.set(), refused.wait(60))])
    first.start()
    writing.wait(60)
    with pytest.raises(SettingsError, match="Another job"):
        job(lang="nl", overwrite=True)
    refused.set()
    first.join()
    assert state(tmp_path) == (["input", "out"], "first")


def test_two_renames_cut_short_are_undone_at_the_next_start(job, tmp_path, monkeypatch):
    """Where folders cannot be exchanged, as on HDFS."""
    monkeypatch.setattr(commit, "_exchange", lambda *_: False)
    first = job()
    (tmp_path / "out").rename(tmp_path / ".out.sociolect-old")
    assert job(fail(AssertionError)) == first
    (tmp_path / "input").write_text("second")
    job(overwrite=True)
    assert state(tmp_path) == (["input", "out"], "second")
