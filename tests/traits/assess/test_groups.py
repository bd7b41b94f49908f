import numpy as np
from scipy.sparse import csr_array, random_array

from sociolect.synthetic import synthetic_corpus
from sociolect.traits.assess import groups
from tests.traits.harness import figures_of, trained


def test_the_nearest_neighbours_are_those_of_the_dense_product():
    vectors = csr_array(random_array((40, 100), density=0.3, rng=0, dtype=np.float32))
    columns = vectors.tocsc()
    neighbours, similarities = groups._nearest(
        vectors.indptr, vectors.indices, vectors.data, columns.indptr, columns.indices, columns.data, 40
    )
    products = (vectors @ vectors.T).toarray() * (1 - np.eye(40))
    np.testing.assert_array_equal(neighbours, np.argsort(-products)[:, :8])
    np.testing.assert_allclose(similarities, -np.sort(-products)[:, :8], rtol=1e-5)


def test_a_large_family_of_copies_is_one_group_among_separate_users():
    posts, labels = synthetic_corpus(200)
    copies = posts.user_id.isin(labels.user_id[:30])
    posts.loc[copies, "text"] = "win a free cruise today, just follow and share " + posts.text[copies].str[:7]
    table = trained(posts, labels[["user_id", "gender"]], folds=3).out_of_fold.to_pandas()
    assert table.group[:30].nunique() == 1
    assert table.group[30:].nunique() > 150


def test_accounts_of_one_person_do_not_flatter_the_figures_whatever_noise_the_labels_have():
    posts, labels = synthetic_corpus(60, most_posts=90)
    posts["text"] += " signed " + posts.user_id.str[-2:].map(lambda number: f"a{number} b{number}")
    posts["user_id"] += "/" + (posts.index % 3).astype(str)
    labels = labels.loc[labels.index.repeat(3), ["user_id"]]
    labels["height"] = np.random.default_rng(0).normal(size=60).repeat(3) + np.tile([0, 0.001, 0.002], 60)
    labels["user_id"] += np.tile(["/0", "/1", "/2"], 60)
    grouped, ungrouped = (trained(posts, labels, group=group, folds=5) for group in ("auto", "none"))
    assert grouped.figures["en"].grouping.users > 150
    assert figures_of(ungrouped)["height"].beats_baseline
    assert not figures_of(grouped)["height"].beats_baseline
