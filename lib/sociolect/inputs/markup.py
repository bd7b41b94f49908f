"""An author's own words, without a platform's markup and without what they quote."""

import html
import re

import lxml.html
from lxml import etree

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,31});")
# Each pattern starts with a literal, and looks behind only then: Python finds a literal ten times as fast.
_QUOTED_LINE = re.compile(r"\n {0,3}>(?!!).*")
_LINE_MARK = re.compile(r"\n {0,3}(?:#{1,6} +|(?:[*_] ?){3,}$|[*] +|```\w*$)", re.MULTILINE)
_LINK = re.compile(
    r"\[([^\[\]]{0,500}+)\] ?\((?:https?://|/|#|mailto:|\w+\|)(?:[^()\n]++|\([^()\n]*+\)){0,9}+\)"
)
_PICTURE = re.compile(r"!\[(?:gif|img|video)\]\([^()\n]{1,500}\)")
_STARS = re.compile(r"\*(?<![\\*\w]\*)(\*{0,2})(?=[^\s*])([^*\n]++)(?<=[^\s\\])\*\1(?![*\w])")
_UNDERSCORES = re.compile(r"_(?<![^\s(\"]_)(_{0,2})(?=[^\s_])([^_\n]++)(?<=[^\s\\])_\1(?!\w)")
_STRUCK = re.compile(r"~~([^~\n]++)~~")
_CODE = re.compile(r"`([^`\n]++)`")
_SPOILER = re.compile(r">!([^\n<>]+)!<")
_RAISED = re.compile(r"\^(?<![\\^]\^)\^*+(?:\(([^()\n]{1,500})\)|(?=[^\W\d_]{2}))")
_ESCAPED = re.compile(r"\\([\\`*_{}\[\]()#+\-.!>~^|])")
_BLANK = re.compile(r"&(?:#x200[bB]|#8203|nbsp);")
_HTML = lxml.html.HTMLParser(no_network=True, remove_comments=True, remove_pis=True, encoding="utf-8")
_BLOCKS = {"p", "div", "pre", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"}


def unescaped(text: str) -> str:
    """Decode each HTML entity once. `html.unescape` alone would also rewrite "&copy=1" in a link."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def from_markdown(text: str) -> str:
    """Reddit's Markdown as a reader sees it, less quoted lines and pictures."""
    if "&" in text:
        text = _BLANK.sub(" ", unescaped(text))
    if ">" in text:
        text = _SPOILER.sub(r"\1", _QUOTED_LINE.sub("", "\n" + text))
    if "]" in text:
        text = _LINK.sub(r"\1", _PICTURE.sub("", text))
    if "*" in text or "#" in text or "`" in text or "_" in text:
        text = _LINE_MARK.sub("\n", "\n" + text)
        text, found = _STARS.subn(r"\2", text)
        text = _STARS.sub(r"\2", text) if found else text  # Italics inside bold.
        text = _CODE.sub(r"\1", _UNDERSCORES.sub(r"\2", text))
    if "~" in text:
        text = _STRUCK.sub(r"\1", text)
    if "^" in text:
        text = _RAISED.sub(r"\1", text)
    if "\\" in text:
        text = _ESCAPED.sub(r"\1", text)
    return text.strip()


def from_html(markup: str) -> str:
    """HTML as a reader sees it, less quotations."""
    root = etree.fromstring(f"<div>{markup}</div>".encode(), _HTML)
    parts: list[str] = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            gap = "\n\n" if element.tag in _BLOCKS else "\n" if element.tag in ("br", "li") else ""
            parts += (gap, element.tail or "")
        elif element.tag in ("blockquote", "script", "style") or "quote-inline" in element.get("class", ""):
            walk.skip_subtree()
        else:
            parts.append(element.text or "")
    return "".join(parts).strip()
