"""The one way to load the card's and the report's templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def templates() -> Environment:
    """HTML is escaped; Markdown is not."""
    return Environment(
        loader=PackageLoader("sociolect.reporting"),
        undefined=StrictUndefined,
        autoescape=select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
