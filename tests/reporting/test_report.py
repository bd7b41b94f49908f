from dataclasses import replace

import pandas as pd
import pytest
from lxml import html

import sociolect
from sociolect import SettingsError
from sociolect.reporting.page import Findings, UserCount, render_page
from sociolect.traits.storage.manifest import read_manifest

pytestmark = pytest.mark.usefixtures("spark")


def test_the_page_is_offline_and_has_every_part(result):
    page = html.parse(result / "report.html").getroot()
    assert all(link.startswith(("data:", "#")) for _, _, link, _ in page.iterlinks())
    assert len(page.xpath("//img")) == 16
    for part in ("records read", "Confusion matrix", "by subgroup", "weigh most", "Drift"):
        assert part in page.text_content()
    assert "de" not in page.xpath("//td/text()")  # It has one user.
    assert page.xpath("//h2/text()")[:2] == ["Summary", "Contents"]
    assert {link[1:] for link in page.xpath("//nav//@href")} == set(page.xpath("//@id")) - {"summary"}
    for part in ("AUC", "balanced accuracy", "macro F1", "log loss", "Recall", "R²", "MAE"):
        assert part in page.text_content()
    assert "birth_season (en). It does not beat" in " ".join(
        page.find_class("doubted")[0].text_content().split()
    )


def test_the_page_shows_what_estimate_writes(result, tmp_path):
    sociolect.estimate(profiles=result, model=result, by="lang", out=tmp_path / "out")
    row = pd.read_parquet(tmp_path / "out").query("lang == 'en' and `class` == 'female'").iloc[0]
    cells = html.parse(result / "report.html").xpath("(//*[@class='estimates']//td[.='female'])[1]/../td")
    shown = [cell.text_content() for cell in cells[1:4]]
    assert shown == [str(row.n), f"{row.estimate:.1%}", f"{row.low:.1%} to {row.high:.1%}"]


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


def test_a_class_of_few_training_users_is_not_named_and_the_page_says_so(result):
    manifest = read_manifest(result / "model")
    english = manifest.figures["en"]
    gender = english.targets["gender"]
    gender = replace(
        gender,
        classes=(*gender.classes, "seldom"),
        labels=replace(gender.labels, shares=(0.5, 0.45, 0.05)),
    )
    manifest = replace(manifest, figures={"en": replace(english, targets={"gender": gender})})
    figures = {"lang": "en", "target": "gender", "n": 400, "predicted": 0.3, "low": 0.2, "high": 0.4}
    rows = [figures | {"class": name, "estimate": 0.3, "status": "ok"} for name in gender.classes]
    page = render_page(Findings("t", [UserCount("en", "scored", 400, (1, 2, 3))], {}, manifest, rows))
    assert "seldom" not in page
    assert "Left out: 1 class with fewer than 10 training users." in page
    assert "Only the 2 largest of 3 classes" in page


def test_a_page_without_a_model_says_that_it_only_counts():
    page = render_page(Findings("t", [UserCount("en", "no_model", 12, (1, 2, 3))], {}, None, []))
    assert "only counts them" in page
