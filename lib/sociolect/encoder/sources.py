"""From a hub name or a folder to an encoder that executors load without the hub or transformers."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from sociolect.encoder.folder import (
    CARD,
    CONFIG,
    HEAD,
    MANIFEST,
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    Encoder,
)
from sociolect.errors import SettingsError
from sociolect.settings.encoder import ENGLISH_ENCODER, ENGLISH_SHARE, MULTILINGUAL_ENCODER

EncoderSource = Path | str
"""A local folder, or a name on the hub."""

_TORCH_WEIGHTS = "pytorch_model.bin"
_VOCABULARY = "vocab.txt"


def default_encoder(language_shares: Mapping[str, float]) -> str:
    """The encoder for a corpus with these shares of users by language."""
    return ENGLISH_ENCODER if language_shares.get("en", 0) >= ENGLISH_SHARE else MULTILINGUAL_ENCODER


def assemble(
    source: EncoderSource, into: Path, tokenizer: EncoderSource | None = None, **changes: Any
) -> Encoder:
    """Link or convert the files of `source` into an empty folder, with `changes` to its manifest."""
    found = Encoder(into, str(source))
    folder = _local(source, [CONFIG, MANIFEST, HEAD], [WEIGHTS, _TORCH_WEIGHTS])
    _link(folder, into, CONFIG, MANIFEST, HEAD, CARD)
    if not (into / CONFIG).exists():
        raise found.unusable(f"it has no {CONFIG}")
    positions, words = found.config["max_position_embeddings"], found.config["vocab_size"]
    _add_weights(folder, found)
    if _add_tokenizer(tokenizer or source, found).get_vocab_size() > words:
        raise found.unusable("the tokenizer has more tokens than the model")

    given = {name: value for name, value in changes.items() if value is not None}
    if given.get("max_tokens", 0) > positions:
        raise SettingsError(f"--max-tokens is at most {positions} for the encoder {source}.")
    manifest = found.manifest.model_copy(
        update={"max_tokens": min(found.manifest.max_tokens, positions), **given}
    )
    (into / MANIFEST).unlink(missing_ok=True)  # It is a link to the source's own.
    manifest.write(into)
    return Encoder(into, found.name)


def _local(source: EncoderSource, wanted: list[str], choices: list[str]) -> Path:
    """A folder with the `wanted` files that `source` has, and the first of `choices` that it has."""
    if isinstance(source, Path):
        return source
    import huggingface_hub as hub

    def download(names: list[str]) -> Path:
        return Path(hub.snapshot_download(source, allow_patterns=[*wanted, *names]))

    try:
        # The cache comes first, so that a change on the hub never moves the embedding space.
        for name in choices:
            if isinstance(cached := hub.try_to_load_from_cache(source, name), str):
                return Path(cached).parent
        for name in choices:
            if ((folder := download([name])) / name).exists():
                break
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise SettingsError(
            f"{source} is not a folder, and could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the name; or, on a machine that reaches the hub, run "
            f"`hf download {source} --local-dir FOLDER`, copy the folder here and name it instead."
        ) from error
    return folder


def _link(folder: Path, into: Path, *names: str) -> None:
    for name in names:
        if (folder / name).is_file():
            (into / name).symlink_to((folder / name).resolve())


def _add_weights(folder: Path, encoder: Encoder) -> None:
    if (folder / WEIGHTS).exists() and _numpy_reads(folder / WEIGHTS):
        _link(folder, encoder.folder, WEIGHTS)
        return
    import torch
    from safetensors.torch import load_file, save_file

    readers: dict[str, Callable[[Path], dict[str, torch.Tensor]]] = {
        WEIGHTS: load_file,
        _TORCH_WEIGHTS: lambda path: torch.load(path, map_location="cpu", weights_only=True),
    }
    name = next((name for name in readers if (folder / name).exists()), None)
    if name is None:
        raise encoder.unusable(f"it has neither {WEIGHTS} nor {_TORCH_WEIGHTS}")
    try:
        tensors = {
            key: value.float().contiguous().clone() for key, value in readers[name](folder / name).items()
        }
    except Exception as error:  # torch.load has no error class of its own.
        raise encoder.unusable(f"its {name} is damaged") from error
    save_file(tensors, encoder.folder / WEIGHTS, {"format": "pt"})


def _numpy_reads(path: Path) -> bool:
    try:
        with safe_open(path, "numpy") as stored:
            return all(stored.get_slice(key).get_dtype() != "BF16" for key in stored.keys())  # noqa: SIM118
    except SafetensorError:
        return False


def _add_tokenizer(source: EncoderSource, encoder: Encoder) -> Tokenizer:
    folder = _local(source, [TOKENIZER_CONFIG], [TOKENIZER, _VOCABULARY])
    if not ((folder / TOKENIZER).exists() or (folder / _VOCABULARY).exists()):
        raise SettingsError(f"{source} has no tokenizer. Name its base model's with --encoder-tokenizer.")
    _link(folder, encoder.folder, TOKENIZER, TOKENIZER_CONFIG)
    try:
        if not (folder / TOKENIZER).exists():
            from transformers import DistilBertTokenizerFast

            converted = DistilBertTokenizerFast.from_pretrained(folder).backend_tokenizer
            converted.save(str(encoder.folder / TOKENIZER))
        return Tokenizer.from_file(str(encoder.folder / TOKENIZER))
    except Exception as error:  # The tokenizers library raises Exception itself.
        raise encoder.unusable("its tokenizer is damaged") from error
