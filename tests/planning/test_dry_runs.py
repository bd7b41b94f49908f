import pytest

import sociolect
from sociolect.cli import main
from sociolect.errors import DataError
from sociolect.planning import extrapolation
from sociolect.planning.extrapolation import Sample, extrapolate


@pytest.mark.parametrize("everyone", [5, 300, 10**7])
def test_costs_that_are_paid_once_are_not_multiplied(monkeypatch, everyone):
    spent = []

    def work(users):
        if users < min(20, everyone):
            raise DataError("too few")
        spent.append((0 if spent else 7) + 1.5 + users / 100)

    monkeypatch.setattr(extrapolation, "seconds_of", lambda run: run() or spent[-1])
    seconds = extrapolate(lambda users: Sample(users / everyone, lambda: work(users)), 10, everyone, 2.0)
    assert seconds == pytest.approx(7 + 1.5 + everyone / 100)
    assert sum(spent) < 25


def test_a_worker_that_starts_late_is_not_multiplied(monkeypatch):
    late_starts = [3.0]

    def seconds(users):
        return 1 + users / 100 + (late_starts.pop() if users > 10 and late_starts else 0)

    monkeypatch.setattr(extrapolation, "seconds_of", lambda run: run())
    found = extrapolate(lambda users: Sample(users / 6000, lambda: seconds(users)), 10, 6000, 2.0, tries=2)
    assert found == pytest.approx(61)


@pytest.mark.slow
def test_a_dry_run_lists_every_stage_and_writes_nothing(spark, files, tmp_path, capsys):
    given = {"posts": files.posts, "labels": files.labels, "encoder": files.encoder, "folds": 3}
    out = tmp_path / "new" / "out"
    found = sociolect.run(**given, targets="gender", out=out, out_of_fold=tmp_path / "folds", dry_run=True)
    assert not list(tmp_path.iterdir())
    assert (found["would"], found["counts"]["posts"]) == ("write", len(files.frame))
    assert (found["counts"]["users"], found["counts"]["labelled_users"]) == (122, 120)
    steps = ["starting", "reading", "opening", "training", "choosing", "embedding", "scoring"]
    assert [name.split()[0] for name in found["steps"]] == steps
    assert found["seconds"] == pytest.approx(sum(found["steps"].values()), abs=0.1)
    assert "baseline" not in capsys.readouterr().err


def test_a_dry_run_finds_the_result_and_refuses_what_the_job_would(spark, files, result, capsys):
    flags = ["run", "--dry-run", "--posts", files.posts, "--labels", files.labels, "--encoder", files.encoder]
    flags = list(map(str, [*flags, "--out", result, "--out-of-fold", result / "out-of-fold"]))
    main([*flags, "--folds", "3"])
    assert f"would leave {result} as it is" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(flags)
    assert "--overwrite" in capsys.readouterr().err
