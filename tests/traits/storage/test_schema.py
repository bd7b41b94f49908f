from dataclasses import fields

import pandas as pd
import pytest

from sociolect import DataError
from sociolect.traits.storage.manifest import read_manifest
from sociolect.traits.storage.schema import SCHEMA, from_json, to_json
from sociolect.traits.storage.weights import Provenance, load_models, save_model
from tests.traits.harness import scored, trained


@pytest.mark.parametrize("kind", SCHEMA)
def test_every_attribute_has_a_stored_key(kind):
    cls, keys = SCHEMA[kind]
    assert sorted(keys.values()) == sorted(field.name for field in fields(cls))


def test_a_saved_model_is_the_same_and_damage_to_its_folds_is_found(corpus, model, strangers, tmp_path):
    manifest = save_model(tmp_path, model.targets, model.models, model.figures, Provenance("default", {}))
    assert (manifest.targets, manifest.figures) == (model.targets, model.figures)
    loaded = type(model)(**vars(model) | {"models": load_models(tmp_path, manifest.model_id)})
    posts = pd.concat([corpus[0][:1000], strangers[0][:1000]])
    pd.testing.assert_frame_equal(scored(posts, loaded), scored(posts, model))
    with (tmp_path / "folds.npy").open("ab") as file:
        file.write(b"more")
    with pytest.raises(DataError, match="damaged: folds"):
        read_manifest(tmp_path)


def test_targets_and_classes_may_have_the_names_of_the_formats_own_keys(corpus):
    labels = corpus[1][:40][["user_id", "gender"]].replace({"female": "is", "male": "array"})
    figures = trained(corpus[0], labels.rename(columns={"gender": "is"}), folds=2).figures["en"]
    assert from_json(to_json(figures, "en")) == figures
