"""An author's own words, without a platform's markup and without what they quote."""

import html
import re

import lxml.html
from lxml import etree

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,31});")
_MARKDOWN = re.compile(r"[&>*_\[`~^\\#]")
_QUOTED_LINE = re.compile(r"^ {0,3}>(?!!).*\n?", re.MULTILINE)
_LINE_MARK = re.compile(r"^ {0,3}(?:#{1,6} +|[*] +|(?:[*_] ?){3,}$|```\w*$)", re.MULTILINE)
_LINK = re.compile(
    r"!?\[([^\[\]]{0,500})\] ?\((?:https?://|/|#|mailto:|\w+\|)(?:[^()\n]|\([^()\n]*\)){0,2000}\)"
)
_STARS = re.compile(r"(?<![\\*\w])(\*{1,3})(?=[^\s*])([^*\n]{1,2000})(?<=[^\s\\])\1(?![*\w])")
_UNDERSCORES = re.compile(r"(?<![^\s(\"])(_{1,3})(?=[^\s_])([^_\n]{1,2000})(?<=[^\s\\])\1(?!\w)")
_STRUCK = re.compile(r"~~([^~\n]{1,2000})~~")
_CODE = re.compile(r"`([^`\n]{1,2000})`")
_SPOILER = re.compile(r">!([^\n<>]{1,2000})!<")
_RAISED = re.compile(r"(?<![\\^])\^+(?:\(([^()\n]{1,500})\)|(?=[^\W\d_]{2}))")
_ESCAPED = re.compile(r"\\([\\`*_{}\[\]()#+\-.!>~^|])")
_BLANK = re.compile(r"&(?:#x200[bB]|#8203|nbsp);")
_HTML = lxml.html.HTMLParser(no_network=True, remove_comments=True, remove_pis=True, encoding="utf-8")
_BLOCKS = {"p", "div", "pre", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"}


def unescaped(text: str) -> str:
    """Decode each HTML entity once. `html.unescape` alone would also rewrite "&copy=1" in a link."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def from_markdown(text: str) -> str:
    """Reddit's Markdown as a reader sees it, less quoted lines."""
    if not _MARKDOWN.search(text):
        return text.strip()
    if "&" in text:
        text = _BLANK.sub(" ", unescaped(text))
    if ">" in text:
        text = _SPOILER.sub(r"\1", _QUOTED_LINE.sub("", text))
    if "](" in text or "] (" in text:
        text = _LINK.sub(r"\1", text)
    if "*" in text or "#" in text or "```" in text or "___" in text:
        text = _LINE_MARK.sub("", text)
    if "*" in text:
        text = _STARS.sub(r"\2", text)
        text = _STARS.sub(r"\2", text) if "*" in text else text  # Italics inside bold.
    if "_" in text:
        text = _UNDERSCORES.sub(r"\2", text)
    for mark, pattern in (("~~", _STRUCK), ("`", _CODE), ("^", _RAISED), ("\\", _ESCAPED)):
        if mark in text:
            text = pattern.sub(r"\1", text)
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
