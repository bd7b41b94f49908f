"""Translating the prose of posts, and copying the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import babel
import regex

from sociolect.errors import SettingsError
from sociolect.xrce.tokens import EMOJI, EMOTICON

LONGEST_PIECE = 300
"""Characters that the model reads at once. A longer sentence is cut at a space, so nothing is lost."""
_BATCH = 64

# Models drop or rewrite placeholders, so these never reach them.
_KEPT = regex.compile(
    r"(?i:https?://|\bwww\.)\S+|(?<!\w)(?:@|/?u/)\w+(?:[-.@]\w+)*|#\w+|\n|" + f"{EMOJI}|{EMOTICON}"
)
_PIECE = regex.compile(
    rf"\S.{{0,{LONGEST_PIECE - 2}}}?(?:[.!?…](?=\s)|\S(?=\s*$))|\S.{{0,{LONGEST_PIECE - 1}}}(?<=\S)(?=\s)"
    rf"|\S{{1,{LONGEST_PIECE}}}"
)
_WORD = regex.compile(r"\p{L}")

Translate = Callable[[list[str]], list[str]]


def translate_texts(texts: Sequence[str], translate: Translate) -> list[str]:
    """Replace each piece of prose by its translation. The batches depend on the set of texts alone."""
    spans = [list(_prose(text)) for text in texts]
    distinct = {text[start:end] for text, found in zip(texts, spans, strict=True) for start, end in found}
    pieces = sorted(distinct, key=lambda piece: (len(piece), piece))
    translated: dict[str, str] = {}
    for at in range(0, len(pieces), _BATCH):
        translated |= zip(pieces[at : at + _BATCH], translate(pieces[at : at + _BATCH]), strict=True)
    return [_rebuilt(text, found, translated) for text, found in zip(texts, spans, strict=True)]


def _prose(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end, resume in [*(kept.span() for kept in _KEPT.finditer(text)), (len(text), len(text))]:
        yield from (piece.span() for piece in _PIECE.finditer(text, start, end) if _WORD.search(piece[0]))
        start = resume


def _rebuilt(text: str, spans: list[tuple[int, int]], translated: dict[str, str]) -> str:
    parts, at = [], 0
    for start, end in spans:
        # Without spaces, a translated word could become part of the hashtag or mention beside it.
        before = " " * (start > 0 and not text[start - 1].isspace())
        after = " " * (end < len(text) and not text[end].isspace())
        parts += [text[at:start], before, translated[text[start:end]].strip() or text[start:end], after]
        at = end
    return "".join([*parts, text[at:]])


@dataclass(frozen=True)
class Translator:
    """A model with its tokenizer, decoding greedily."""

    model: Any
    tokenizer: Any

    def __call__(self, prompt: str, pieces: list[str]) -> list[str]:
        inputs = self.tokenizer([prompt + piece for piece in pieces], return_tensors="pt", padding=True)
        limit = getattr(self.model.config, "max_position_embeddings", None) or 512
        length = inputs["input_ids"].shape[1]
        if length > limit and (half := max(map(len, pieces)) // 2):  # A script of several tokens a character.
            parts = [
                self(prompt, [piece[:half], piece[half:]] if piece[half:] else [piece]) for piece in pieces
            ]
            return [" ".join(part) for part in parts]
        outputs = self.model.generate(
            input_ids=inputs["input_ids"].to(self.model.device),
            attention_mask=inputs["attention_mask"].to(self.model.device),
            max_length=min(2 * length + 8, limit),
            num_beams=1,
            do_sample=False,
        )
        return self.tokenizer.batch_decode(outputs, skip_special_tokens=True)

    def default_prompt(self, source: str, target: str) -> str:
        """T5 models are told their task; a model made for one pair of languages is not."""
        if not self.model.config.model_type.endswith("t5"):
            return ""
        names = babel.Locale("en").languages
        return f"translate {names.get(source, source)} to {names.get(target, target)}: "

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def open_translator(source: str | Path, device: str = "cpu", dtype: str = "float32") -> Translator:
    """Load a model from a folder, or by its name on the hub."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(source, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # transformers passes on the errors of the hub's client and of each format.
        raise SettingsError(
            f"The translation model {source} could not be loaded ({type(error).__name__}). Name a "
            "sequence-to-sequence model with --translator; or, on a machine that reaches the Hugging Face hub, "
            "run `hf download NAME --local-dir FOLDER`, copy the folder here and name it instead."
        ) from error
    return Translator(model.to(device, getattr(torch, dtype)), tokenizer)


loaded_translator = lru_cache(1)(open_translator)
"""`open_translator`, once a worker."""
