"""The one place where a post's text is cleaned, for features and for the encoder alike."""

import html
import html.entities
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.runtime.compiled import inner_kernel, kernel, string_array, string_buffers

CLEANING_VERSION = 1
LINK = "http"
MENTION = "@user"

_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_LINK = np.frombuffer(LINK.encode(), np.uint8)
_MENTION = np.frombuffer(MENTION.encode(), np.uint8)
_HTTP, _HTTPS, _WWW = (np.frombuffer(start, np.uint8) for start in (b"http://", b"https://", b"www."))
_IN_NAME = np.array([chr(byte).isalnum() or chr(byte) == "_" for byte in range(128)] + [False] * 128)
_SPACE, _NEWLINE, _AT, _SLASH = b" \n@/"


def clean_texts(texts: pa.Array) -> pa.Array:
    """Decode HTML entities, put placeholders for links and mentions, and collapse white space.

    A run of white space becomes a line break if it holds one, and otherwise a space. A null becomes "".
    """
    return string_array(*_rewrite(*string_buffers(decode_entities(texts.fill_null("")))))


def decode_entities(texts: pa.Array) -> pa.Array:
    """Decode entities however often they were escaped, so that it does not matter who decoded some before."""
    escaped = _may_hold_entity(*string_buffers(texts))
    if not escaped.any():
        return texts
    decoded = [_ENTITY.sub(_character, text) for text in texts.filter(escaped).to_pylist()]
    return pc.replace_with_mask(texts, pa.array(escaped), pa.array(decoded, texts.type))


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html.entities.html5.get(f"{name};", f"&{name};")


@kernel
def _may_hold_entity(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    found = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(found)):
        text = data[offsets[row] : offsets[row + 1]]
        ampersand = semicolon = False
        for at in range(len(text)):
            ampersand |= text[at] == 38
            semicolon |= text[at] == 59
        found[row] = ampersand and semicolon
    return found


@inner_kernel
def _space_length(text: np.ndarray, at: int) -> int:
    """The bytes of the control character or the plain, no-break or ideographic space at `at`; otherwise 0."""
    if text[at] == 0xC2:
        return 2 * (text[at + 1] == 0xA0)
    if text[at] == 0xE3:
        return 3 * (text[at + 1] == 0x80 and text[at + 2] == 0x80)
    return 1 * (text[at] <= _SPACE)


@kernel
def _starts_with(text: np.ndarray, at: int, prefix: np.ndarray) -> bool:
    if at + len(prefix) >= len(text):
        return False
    for k in range(len(prefix)):  # noqa: SIM110
        if text[at + k] | 32 != prefix[k]:
            return False
    return True


@inner_kernel
def _link_end(text: np.ndarray, at: int) -> int:
    """Where the link that starts at `at` ends; `at` if none starts there."""
    is_www = _starts_with(text, at, _WWW) and _IN_NAME[text[at + 4]] and not (at and _IN_NAME[text[at - 1]])
    if is_www or _starts_with(text, at, _HTTP) or _starts_with(text, at, _HTTPS):
        # Chinese and Japanese go on without a space, so their characters end a link, as emoji do.
        while at < len(text) and text[at] < 0xE3 and not _space_length(text, at):
            at += 1
    return at


@inner_kernel
def _mention_end(text: np.ndarray, at: int) -> int:
    """Where `@name`, `@name.bsky.social`, `@name@host.org` or `u/name` ends; `at` if none starts there."""
    if at and (_IN_NAME[text[at - 1]] or text[at - 1] == _SLASH):
        return at
    end = at + (text[at] == _SLASH)
    if text[at] == _AT:
        end += 1
    elif end + 1 < len(text) and text[end] == 117 and text[end + 1] == _SLASH:
        end += 2
    else:
        return at
    start = end
    while end < len(text):
        joins = (text[end] == 45 or text[end] == 46 or text[end] == _AT) and start < end < len(text) - 1
        if not (_IN_NAME[text[end]] or (joins and _IN_NAME[text[end + 1]])):
            break
        end += 1
    return end if end - start >= (1 if text[at] == _AT else 3) else at


@kernel
def _rewrite(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # The worst growth is from "@a" to "@user".
    out = np.empty(3 * (offsets[-1] - offsets[0]), np.uint8)
    ends = np.zeros(len(offsets), np.int64)
    n = 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        at, gap = 0, 0
        while at < len(text):
            byte = text[at]
            if not _SPACE < byte < 0xC2 and _space_length(text, at):
                gap = _NEWLINE if byte == _NEWLINE or gap == _NEWLINE else _SPACE
                at += _space_length(text, at)
                continue
            if gap and n > ends[row]:
                out[n] = gap
                n += 1
            gap = 0
            end, placeholder = at, _LINK
            following = text[at + 1] if at + 1 < len(text) else 0
            if (byte | 32 == 104 and following | 32 == 116) or (byte | 32 == 119 and following | 32 == 119):
                end = _link_end(text, at)
            elif byte == _AT or byte == _SLASH or following == _SLASH:  # noqa: SIM109
                end, placeholder = _mention_end(text, at), _MENTION
            if end > at:
                for letter in placeholder:
                    out[n] = letter
                    n += 1
                at = end
            else:
                out[n] = byte
                n += 1
                at += 1
        ends[row + 1] = n
    return out[:n], ends
