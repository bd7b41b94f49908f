"""Writes the types that follow from the settings classes: `python -m tests.python_types`."""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

import sociolect
from sociolect.api import function
from sociolect.library import options
from sociolect.library.signatures import Keywords, annotation
from sociolect.settings.commands import COMMANDS

PACKAGE = Path(__file__).parents[1] / "lib" / "sociolect"
GENERATED = "Generated from the settings classes by `make docs`."
IMPORTS = """
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

from sociolect.library.types import Checkup, Evaluation, Path, Record, Report, Table, UserIds
from sociolect.settings.inputs import Format
from sociolect.settings.linguistics import Family
"""


def stub():
    exported = {f"library.{module}": [name] for name, module in sociolect._MODULES.items()}
    exported["errors"] = ["DataError", "SettingsError", "SociolectError"]
    lines = [f'"""The public names, for type checkers and editors. {GENERATED}"""', IMPORTS]
    lines.append("from pyspark.sql import SparkSession")
    lines += [
        f"from sociolect.{module} import {n} as {n}" for module, names in exported.items() for n in names
    ]
    lines.append("__version__: str")
    for call in map(function, COMMANDS):
        signature = inspect.signature(call)
        keywords = ", ".join(
            f"{each.name}: {each.annotation}" + ("" if each.default is each.empty else f" = {each.default!r}")
            for each in signature.parameters.values()
        )
        lines.append(f"def {call.__name__}(*, {keywords}) -> {signature.return_annotation}:")
        lines.append(textwrap.indent(f'"""{call.__doc__}\n"""', "    "))
    return "\n".join(lines)


def keywords():
    lines = [f'"""The types of the keywords that functions on frames take. {GENERATED}"""', IMPORTS]
    for each in vars(options).values():
        if isinstance(each, Keywords):
            lines.append(f"class {each.typed_as}(TypedDict, total=False):")
            for name, field in each.fields.items():
                lines.append(f"    {name}: {annotation(name, field)}")
    return "\n".join(lines)


def tidied(path, source):
    for step in (["check", "--fix", "--select", "I,F401", "--quiet"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--stdin-filename", path, "-"]
        source = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    return source


def modules():
    sources = {PACKAGE / "__init__.pyi": stub(), PACKAGE / "library" / "keywords.py": keywords()}
    return {path: tidied(path, source) for path, source in sources.items()}


if __name__ == "__main__":
    for path, text in modules().items():
        path.write_text(text)
