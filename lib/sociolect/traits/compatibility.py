"""Whether a model can score these users: by their embeddings, and by how their ids are hashed."""

from collections.abc import Mapping

from sociolect.errors import SettingsError
from sociolect.traits.model import LanguageModel
from sociolect.traits.storage.manifest import ModelManifest


def check_encoder(manifest: ModelManifest, encoder_id: str | None) -> None:
    """Refuse embeddings of another encoder than the model's, and a fused model without any."""
    expected = manifest.encoder_id
    if encoder_id is None and manifest.recipe == "fused":
        raise SettingsError(f"A fused model needs --embeddings, from the encoder {expected}.")
    if None not in (expected, encoder_id) and expected != encoder_id:
        raise SettingsError(
            f"The model goes with the encoder {expected}, and this job's is {encoder_id}. Embed with the "
            "encoder that the model was trained with; `run` finds it in the model if given no encoder flags."
        )


def has_other_ids(
    manifest: ModelManifest, models: Mapping[str, LanguageModel], user_id_key: str | None
) -> bool:
    """Whether ids that are hashed with this key, or with none, are unlike those of the training users."""
    if user_id_key == manifest.user_id_key:
        return False
    if any(model.members and not len(model.members.post_hashes) for model in models.values()):
        raise SettingsError(
            "The model knows its training users only by their ids, and these are hashed otherwise, so it would "
            "give away their labels. Use --hash-user-ids, and its key, as in training, or train with --shareable."
        )
    return True
