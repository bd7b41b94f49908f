"""The PAN author-profiling corpora: an XML file for each author, and truth.txt."""

from collections.abc import Iterator

from lxml import etree

from sociolect.errors import DataError
from sociolect.inputs.grids import Grid, Row
from sociolect.inputs.markup import unescaped
from sociolect.inputs.records import MAX_RECORD_BYTES, Reason, Record
from sociolect.inputs.streams import Content

TRUTH_SEPARATOR = ":::"
_TRAITS = ["extroverted", "stable", "agreeable", "conscientious", "open"]
_SEXES = {"m": "male", "f": "female", "bot": ""}  # A bot has no gender.


def pan_records(content: Content) -> Iterator[Record]:
    """An author's documents. The id is the file's name where the file does not state it."""
    named = content.name.rpartition("/")[2].rsplit(".xml", 1)[0]
    xml = content.read(MAX_RECORD_BYTES)
    if xml is None:
        yield Record(named, reason=Reason.TOO_LARGE)
        return
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
    try:
        author = etree.fromstring(xml.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        yield from _lost(named, xml, Reason.MALFORMED, error.lineno)
        return
    declarations = author.getroottree().docinfo.internalDTD
    if declarations is not None and (declarations.entities() or any(True for _ in author.iter(etree.Entity))):
        yield from _lost(named, xml, Reason.XML_ENTITIES, 1)
        return
    if etree.QName(author).localname != "author":
        raise DataError(f"{content.name} is XML, but not PAN's: its root is not <author>. Export it as CSV.")
    user_id = author.get("id", "").strip() or named
    lang = author.get("lang")
    for document in author.iter("{*}document"):
        text = "".join(document.itertext()) if len(document) else document.text or ""
        post_id = document.get("id")
        yield Record(user_id, post_id, None, lang, None, unescaped(text).strip(), line=document.sourceline)


def read_truth(content: Content) -> Grid:
    """truth.txt has no header: its columns are told by their number and their values."""
    lines = [line.strip() for line in content.text()]
    cells = {
        n: [cell.strip() for cell in line.split(TRUTH_SEPARATOR)] for n, line in enumerate(lines, 1) if line
    }
    width = len(next(iter(cells.values())))
    if any(len(row) != width for row in cells.values()):
        line = next(n for n, row in cells.items() if len(row) != width)
        raise DataError(f"{content.name}: line {line} does not have {width} fields, as the first line has.")
    if width not in (2, 3, 3 + len(_TRAITS)):
        raise DataError(f"{content.name} has {width} fields a line, and PAN's have 2, 3 or 8. Make it a CSV.")
    fields = [{row[at].lower() for row in cells.values()} - {""} for at in range(1, min(width, 3))]
    names = [_field_name(values, "label" if at == 0 else "variety") for at, values in enumerate(fields)]
    header = ["user_id", *names, *_TRAITS][:width]
    rows: list[Row] = [
        (
            n,
            [
                _SEXES.get(cell.lower(), cell) if name == "gender" else cell
                for name, cell in zip(header, row, strict=True)
            ],
        )
        for n, row in cells.items()
    ]
    return Grid(header, iter(rows), [])


def _field_name(values: set[str], otherwise: str) -> str:
    if values & {"female", "male"} or (values and values <= {"f", "m"}):
        return "gender"
    if values and values <= {"bot", "human"}:
        return "kind"
    return "age_group" if all(value[:2].isdigit() or value == "xx-xx" for value in values) else otherwise


def _lost(user_id: str, xml: bytes, reason: Reason, line: int) -> Iterator[Record]:
    """A record for each document of a file that cannot be used, so that the loss weighs what it should."""
    documents = xml.count(b"<document>") + xml.count(b"<document ")
    return (Record(user_id, reason=reason, line=line) for _ in range(max(documents, 1)))
