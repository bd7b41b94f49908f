"""From a hub name or a folder to an encoder that executors load without the hub."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.numpy import save_file
from tokenizers import Tokenizer

from sociolect.encoder import sentence_models
from sociolect.encoder.architectures import read_architecture
from sociolect.encoder.folder import (
    CARD,
    CHARACTERS,
    CONFIG,
    DENSE,
    HEAD,
    MANIFEST,
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    Encoder,
)
from sociolect.encoder.weight_files import WEIGHT_FILES, numpy_reads, read_weights
from sociolect.errors import SettingsError
from sociolect.settings.encoder import ENGLISH_ENCODER, ENGLISH_SHARE, MULTILINGUAL_ENCODER, EncoderOptions

EncoderSource = Path | str
"""A local folder, or a name on the hub."""

_OWN_FILES = [CONFIG, MANIFEST, HEAD, CHARACTERS, DENSE]
_TOKENIZER_FILES = {
    TOKENIZER: TOKENIZER,
    "vocab.txt": "vocab.txt",
    "vocab.json": "merges.txt",
    **{name: name for name in ("sentencepiece.bpe.model", "spiece.model", "spm.model")},
}
# Where a model has no table of positions to limit it.
_MOST_TOKENS = 8192


def default_encoder(language_shares: Mapping[str, float]) -> str:
    """The encoder for a corpus with these shares of users by language."""
    return ENGLISH_ENCODER if language_shares.get("en", 0) >= ENGLISH_SHARE else MULTILINGUAL_ENCODER


def hub_name(name: str) -> str:
    """The name of an encoder that is no folder, unless it was clearly meant as one."""
    if name.startswith(("/", ".", "~")) or ":" in name or name.count("/") > 1:
        raise SettingsError(f"The encoder folder {name} does not exist.")
    return name


def manifest_changes(settings: EncoderOptions) -> dict[str, Any]:
    """The settings that override an encoder's own."""
    return settings.model_dump(include={"encoder_text", "max_tokens", "embed_posts", "windows"})


def assemble(
    source: EncoderSource,
    into: Path,
    tokenizer: EncoderSource | None = None,
    *,
    name: str | None = None,
    **changes: Any,
) -> Encoder:
    """Link or convert the files of `source` into an empty folder, with `changes` to its manifest.

    Give a `name` where `source` is a temporary copy, which messages and records should not speak of.
    """
    found = Encoder(into, name or str(source))
    folder = _local(source, [*_OWN_FILES, TOKENIZER_CONFIG, *sentence_models.FILES], WEIGHT_FILES)
    _link(folder, into, *_OWN_FILES, CARD)
    if not (into / CONFIG).exists():
        raise found.unusable(f"it has no {CONFIG}")
    if "vocab_size" not in found.config:
        raise found.unusable("it is not a text encoder")
    if numpy_reads(folder / WEIGHTS):
        _link(folder, into, WEIGHTS)
    else:
        save_file(read_weights(folder, found), into / WEIGHTS, {"format": "pt"})
    added = _add_tokenizer(tokenizer or source, str(tokenizer or found.name), found)
    if added.get_vocab_size() > found.config["vocab_size"]:
        raise found.unusable("the tokenizer has more tokens than the model")

    manifest, longest = found.manifest.model_copy(update=_own_recipe(folder, found)), _longest(found.config)
    given = {entry: value for entry, value in changes.items() if value is not None}
    if given.get("max_tokens", 0) > longest:
        raise SettingsError(f"--max-tokens is at most {longest} for the encoder {found.name}.")
    (into / MANIFEST).unlink(missing_ok=True)  # It is a link to the source's own.
    manifest.model_copy(update={"max_tokens": min(manifest.max_tokens, longest), **given}).write(into)
    return Encoder(into, found.name)


def _own_recipe(folder: Path, encoder: Encoder) -> dict[str, Any]:
    """The manifest's entries for a model that has none. [CLS] is for the paper's baseline alone."""
    if (folder / MANIFEST).exists():
        return {}
    if (folder / sentence_models.MODULES).exists():
        return sentence_models.adopt_modules(folder, encoder)
    return {} if encoder.config["model_type"] == "distilbert" else {"pooling": "mean"}


def _longest(config: Mapping[str, Any]) -> int:
    """The most tokens that the model has positions for."""
    positions = config.get("max_position_embeddings") or config.get("n_positions") or _MOST_TOKENS
    if architecture := read_architecture(config):
        return positions - architecture.first_position
    # RoBERTa's many relatives keep two positions for padding, which shows in a size such as 514.
    return positions - 2 if positions % 8 == 2 else positions


def _local(source: EncoderSource, wanted: list[str], choices: Mapping[str, str]) -> Path:
    """A folder with the `wanted` files that `source` has, and the first pair of `choices` that it has."""
    if isinstance(source, Path):
        return source
    import huggingface_hub as hub

    def download(name: str, **options: Any) -> Path:
        return Path(hub.snapshot_download(source, allow_patterns=[*wanted, name, choices[name]], **options))

    def complete(name: str, revision: str) -> Path:
        with hub.utils.disable_progress_bars():
            try:
                return download(name, revision=revision)
            except Exception:  # As from a proxy. The client still refuses a copy that it knows to be partial.
                return download(name, revision=revision, local_files_only=True)

    try:
        # The cached revision comes first, so that a change on the hub never moves the embedding space. Another
        # program may have fetched only some of its files, so the client is still asked for the rest.
        for name in choices:
            if isinstance(cached := hub.try_to_load_from_cache(source, name), str):
                return complete(name, Path(cached).parent.name)
        for name in choices:
            if ((folder := download(name)) / name).exists():
                break
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise SettingsError(
            f"{source} is not a folder, and could not be downloaded whole from the Hugging Face hub "
            f"({type(error).__name__}). Check the name; or, on a machine that reaches the hub, run "
            f"`hf download {source} --local-dir FOLDER`, copy the folder here and name it instead."
        ) from error
    return folder


def _link(folder: Path, into: Path, *names: str) -> None:
    for name in names:
        if (folder / name).is_file():
            (into / name).symlink_to((folder / name).resolve())


def _add_tokenizer(source: EncoderSource, name: str, encoder: Encoder) -> Tokenizer:
    folder = _local(source, [TOKENIZER_CONFIG], _TOKENIZER_FILES)
    if not any((folder / file).exists() for file in _TOKENIZER_FILES):
        raise SettingsError(f"{name} has no tokenizer. Name its base model's with --encoder-tokenizer.")
    _link(folder, encoder.folder, TOKENIZER, TOKENIZER_CONFIG)
    try:
        if not (folder / TOKENIZER).exists():
            from transformers import AutoConfig, AutoTokenizer

            config = AutoConfig.from_pretrained(encoder.folder, trust_remote_code=False)
            converted = AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
            converted.backend_tokenizer.save(str(encoder.folder / TOKENIZER))
        return Tokenizer.from_file(str(encoder.folder / TOKENIZER))
    except Exception as error:  # The tokenizers library raises Exception itself.
        raise encoder.unusable(
            "its tokenizer is damaged, or not one that the tokenizers library runs"
        ) from error
