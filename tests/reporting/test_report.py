import numpy as np
import pytest
from lxml import html

import sociolect
from sociolect import SettingsError
from sociolect.reporting.page import make_up
from tests.tables import read

pytestmark = pytest.mark.usefixtures("spark")


def test_the_page_is_offline_and_has_every_part(result):
    page = html.parse(result / "report.html").getroot()
    assert all(link.startswith("data:") for _, _, link, _ in page.iterlinks())
    assert len(page.xpath("//img")) == 8
    for part in ("records read", "Confusion matrix", "by subgroup", "weigh most", "Drift"):
        assert part in page.text_content()
    assert "de" not in page.xpath("//td/text()")  # It has one user.


def test_the_make_up_is_of_users_whom_the_model_has_not_seen(files, result, tmp_path):
    assert "apart from those who have labels" in (result / "report.html").read_text()  # Here, all have.
    files.truth[:30].to_csv(tmp_path / "labels.csv", index=False)
    sociolect.report(profiles=result, labels=tmp_path / "labels.csv", out=tmp_path / "report.html")
    predicted = html.parse(tmp_path / "report.html").xpath("//td[text()='female']/../td[3]/text()")[0]
    others = read(result / "profiles").gender[files.truth.user_id[30:80]].dropna()
    assert predicted == f"{(others == 'female').mean():.1%}"


def test_markup_in_labels_and_posts_stays_text(files, tmp_path):
    hostile = "<script>alert(1)</script> $\\x{$ [a](b)"
    labels = files.truth[["user_id", "gender"]].replace("female", hostile)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    files.frame.assign(text=files.frame.text + " <img src=x onerror=alert(2)>").to_parquet(
        tmp_path / "posts.parquet"
    )
    given = {"posts": tmp_path / "posts.parquet", "labels": tmp_path / "labels.csv", "targets": "gender"}
    sociolect.run(**given, encoder="none", folds=3, out=tmp_path / "out")
    page = html.parse(tmp_path / "out" / "report.html").getroot()
    assert not page.xpath("//script | //*[@onerror]")
    assert hostile in page.text_content()
    assert "<script>" not in (tmp_path / "out" / "model" / "README.md").read_text()


def test_the_command_writes_the_runs_page_and_replaces_only_its_own(result, tmp_path):
    out = tmp_path / "report.html"
    sociolect.report(profiles=result / "profiles", model=result / "model", out=out)
    assert out.read_text() == (result / "report.html").read_text()
    out.write_text("<p>mine</p>")
    with pytest.raises(SettingsError, match="not a report"):
        sociolect.report(profiles=result, out=out, overwrite=True)


def test_a_small_class_cannot_be_had_by_subtraction():
    target = {"kind": "categorical", "classes": list("abc"), "n": 300, "labels": {"shares": [1 / 3] * 3}}
    target["curve"] = [{"confusion": 100 * np.eye(3)}]
    assert [row["name"] for row in make_up(target, {"counts": np.array([[3, 40, 90]])})] == ["c"]
    assert len(make_up(target, {"counts": np.array([[30, 40, 90]])})) == 3
