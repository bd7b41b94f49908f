import pytest
from lxml import html

import sociolect
from sociolect import SettingsError

pytestmark = pytest.mark.usefixtures("spark")


def test_the_page_is_offline_and_has_every_part(result):
    page = html.parse(result / "report.html").getroot()
    assert all(link.startswith("data:") for _, _, link, _ in page.iterlinks())
    assert len(page.xpath("//img")) == 8
    for part in ("records read", "Confusion matrix", "by subgroup", "weigh most", "Drift"):
        assert part in page.text_content()
    assert "de" not in page.xpath("//td/text()")  # It has one user.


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
