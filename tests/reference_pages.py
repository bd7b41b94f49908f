"""Writes the docs pages that follow from the code: `make docs`."""

import pyarrow as pa

from sociolect import tables
from sociolect.analysis.correlations.statistics import CORRELATIONS
from sociolect.analysis.estimates.plan import ESTIMATES
from sociolect.encoder.spark.embedding import POST_EMBEDDINGS, USER_EMBEDDINGS
from sociolect.settings.commands import COMMANDS, all_fields, flag, settings_class
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.xrce.annotations import ANNOTATIONS
from tests.benchmarks.harness import DOCS, markdown

TABLES = """# Tables

<!-- Generated from the table contracts by `make docs`. -->

Every table is a folder of Parquet files with plain types, which `pandas.read_parquet(FOLDER)`, DuckDB (`'FOLDER/*.parquet'`)
and Polars (`'FOLDER/*.parquet'`) read as it is. Rows are in no particular order. Beside the files, `_run.json` records the
settings, inputs, versions and timings, and the rows in and out with each reason for a drop. `_SUCCESS` marks a whole result, and
[`_rejected/`](inputs.md#what-is-dropped) lists the records that could not be read.

pandas reads a `map` as a list of pairs, which `.map(dict, na_action="ignore")` turns into dictionaries.
"""

SETTINGS = """# Settings

<!-- Generated from the settings classes by `make docs`. -->

Each command has three forms, with the same settings:

```sh
sociolect train --posts posts/ --labels labels.csv --out model --max-posts 200
spark-submit jobs/train.py --posts posts/ --labels labels.csv --out model --max-posts 200
python -c 'import sociolect; sociolect.train(posts="posts/", labels="labels.csv", out="model", max_posts=200)'
```

`--config FILE.toml` holds any setting (`max_posts = 200`), and flags override it. One file can serve several commands; a key
that no command has is an error.

A function returns the job's record, or what `--json` would print. It uses the session given as `spark=`, or else the active
one, or else starts one on all local cores, and it never stops a session.

Results go to standard output, progress to standard error. [Nightly jobs](nightly.md) describes the log and dry runs.

| Exit code | In Python | Meaning |
|---|---|---|
| 0 | | Done |
| 2 | `sociolect.SettingsError` | Bad flags or settings, a path that does not exist, or an `--out` that cannot be written or may not be replaced |
| 3 | `sociolect.DataError` | Bad data, or a failed gate |
| 1 | `sociolect.SociolectError` | Anything else |
| 130, 143 | `KeyboardInterrupt` | Stopped by Ctrl-C, or by SIGTERM |
"""


def type_name(kind):
    return f"list<{type_name(kind.value_type)}>" if pa.types.is_list(kind) else str(kind)


def tables_page():
    classes, number = (tables.Target("T", kind).columns for kind in ("categorical", "numeric"))
    sections = {
        "## posts\n\nFrom `ingest` and `translate`.": tables.POSTS,
        "`parse` adds these columns, with an entry for each token:": ANNOTATIONS,
        "## profiles\n\nFrom `score`: one row for every user with a post.": tables.PROFILES,
        "Predictions are null unless the status is `scored`. For each categorical or ordered target `T`:": classes,
        "For each numeric target `T`:": number,
        "Where embeddings were given:": [tables.EMBEDDING, tables.ENCODER_ID],
        "## out-of-fold\n\nFrom `--out-of-fold`: one row for every labelled user who was trained on.": tables.OUT_OF_FOLD,
        "For each target `T`, the columns that the profiles have for it, and:": [
            tables.Target("T", kind).label_column for kind in ("numeric", "categorical")
        ],
        "## embeddings\n\nFrom `embed`.": USER_EMBEDDINGS,
        "With `--level post`:": POST_EMBEDDINGS,
        "## estimates\n\nFrom `estimate`: the `--by` columns, and then these.": ESTIMATES,
        "## correlations\n\nFrom `correlate`.": CORRELATIONS,
        "## dictionary scores\n\nFrom `dictionary`. With `--level post` there is a `post_id` too.": [
            tables.USER_ID,
            tables.N_WORDS,
            tables.column(
                "C", pa.float64(), "For each category: its share of the words, or its weighted score"
            ),
        ],
        "## features\n\nFrom `featurize`.": tables.FEATURES,
    }
    return TABLES + "".join(
        f"\n{text}\n\n"
        + markdown(
            ["Column", "Type", "Meaning"],
            [[f"`{f.name}`", f"`{type_name(f.type)}`", f.metadata[b"doc"].decode()] for f in fields],
        )
        for text, fields in sections.items()
    )


def settings_page():
    overview = [[f"[`{command}`](#{command})", settings_class(command).__doc__] for command in COMMANDS]
    sections = "".join(map(command_section, COMMANDS))
    return f"{SETTINGS}\n## Commands\n\n{markdown(['Command', 'What it does'], overview)}{sections}"


def command_section(command):
    """Every flag of one command: the required ones, its own, and then those that say how inputs are read."""
    reading = {*PostsOptions.model_fields, *LabelsOptions.model_fields}
    fields = sorted(
        all_fields(command).items(), key=lambda item: (not item[1].is_required(), item[0] in reading)
    )
    rows = [[f"`{flag(name)}`", default_of(field), field.description] for name, field in fields]
    return f"\n## {command}\n\n{settings_class(command).__doc__}\n\n{markdown(['Flag', 'Default', 'Meaning'], rows)}"


def default_of(field):
    if field.is_required():
        return "required"
    has_value = isinstance(field.default, str | int | float) and field.default is not False
    return f"`{field.default}`" if has_value else ""


def pages():
    return {DOCS / "tables.md": tables_page(), DOCS / "settings.md": settings_page()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
