"""The page of `correlate`."""

from itertools import combinations

import numpy as np
import pytest
from lxml import html

from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.reporting.clouds import WIDTH, correlations_page
from sociolect.settings.words import CorrelationOptions
from sociolect.synthetic import synthetic_corpus
from tests.analysis.correlations.corpus import correlate


@pytest.fixture(scope="module")
def corpus():
    return synthetic_corpus(200)


def page_of(found):
    return html.fromstring(correlations_page(found, CorrelationOptions()))


def test_each_end_has_a_cloud_of_significant_words_sized_by_r_and_their_table(corpus):
    found = correlate(*corpus, ["extroverted"], ngrams=2)
    r = found.findings[0].significant.to_pandas().set_index("feature").r
    clouds = page_of(found).xpath("//svg")
    for cloud, sign in zip(clouds, (1, -1), strict=True):
        words = {word.text: word.attrib for word in cloud.xpath("text")}
        sizes = np.array([float(word["font-size"]) for word in words.values()])
        assert len(words) > 20
        assert sizes == pytest.approx(42 * sign * r[list(words)].to_numpy() / r.abs().max(), abs=0.06)
        assert len({word["fill"] for word in words.values()}) > 5
        assert set(words) <= set(cloud.getnext().xpath(".//bdi/text()"))
        boxes = [
            [float(word[name]) for name in ("x", "y", "textlength", "font-size")] for word in words.values()
        ]
        for (x, y, width, size), other in combinations(boxes, 2):
            assert 2 * abs(x - other[0]) >= width + other[2] or 2 * abs(y - other[1]) >= size + other[3]


def test_two_classes_are_the_two_ends(corpus):
    assert page_of(correlate(*corpus, ["gender"])).xpath("//h3/text()") == [
        "More among female",
        "More among male",
    ]


def test_with_nothing_significant_it_says_so_and_draws_nothing(corpus):
    page = page_of(correlate(*corpus, ["birth_season"]))
    assert "Nothing is significant" in page.text_content()
    assert not page.xpath("//svg | //details")


def test_users_text_stays_text_and_nothing_is_fetched(corpus):
    posts, labels = corpus
    markup = "</svg><script>alert(1)</script> 快乐 " + "long" * 40
    posts = posts.assign(
        text=posts.text + np.where(posts.user_id.isin(labels.query("gender == 'male'").user_id), " zz", "")
    )
    dictionary = Dictionary.from_bytes("own.csv", f"term,category\nzz,{markup}".encode())
    labels = labels.assign(gender=labels.gender.replace("male", "<img src=x>"))
    page = page_of(correlate(posts, labels, ["gender"], dictionary))
    assert not page.xpath("//script | //img | //link | //*[@src]")
    assert page.xpath("//bdi/text()") == [markup]
    assert "More among <img src=x>" in page.xpath("//h3/text()")
    assert float(page.xpath("//svg/text/@textlength")[0]) < WIDTH
