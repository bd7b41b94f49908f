"""Opening an encoder and embedding a table of posts in this process, with the results that `embed` gives."""

import os
import shutil
import tempfile
import weakref
from functools import lru_cache
from pathlib import Path
from typing import Literal

import pyarrow as pa

from sociolect import tables
from sociolect.encoder.folder import Encoder
from sociolect.encoder.inference.groups import group_means, one_each, sizes_of
from sociolect.encoder.sampling import capped_texts
from sociolect.encoder.sources import EncoderSource, assemble, hub_name, manifest_changes
from sociolect.runtime.gpus import machine_device
from sociolect.settings.devices import Device
from sociolect.settings.encoder import EncoderOptions, Precision
lazy from sociolect.encoder.inference.embedder import Embedder


def load_encoder(name: str | os.PathLike[str], options: EncoderOptions | None = None) -> Encoder:
    """The encoder in a local folder, or of this name on the hub. `options` override how it reads a post."""
    options, folder = options or EncoderOptions(), Path(tempfile.mkdtemp(prefix="sociolect-"))
    try:
        tokenizer = _source(options.encoder_tokenizer) if options.encoder_tokenizer else None
        encoder = assemble(_source(os.fspath(name)), folder, tokenizer, **manifest_changes(options))
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(encoder, shutil.rmtree, folder, ignore_errors=True)
    return encoder


def embed_posts(
    posts: pa.Table,
    encoder: Encoder,
    level: Literal["user", "post"] = "user",
    precision: Precision = "auto",
    device: Device = "auto",
) -> pa.Table:
    """The embeddings table, but for `posts_digest`, of a posts table that has been read and checked.

    Users come in the order of their first posts.
    """
    schema = (
        tables.EMBEDDINGS if level == "user" else tables.EMBEDDINGS.insert(1, tables.POSTS.field("post_id"))
    )
    if not posts.num_rows:
        return schema.empty_table()
    if level == "user":
        rows = capped_texts(posts, encoder.manifest.embed_posts)
    else:
        texts = one_each(posts["text"].cast(pa.large_string()).combine_chunks())
        rows = posts.select(["user_id", "post_id"]).append_column("texts", texts)
    groups = rows["texts"].combine_chunks()
    vectors = [
        pa.FixedSizeListArray.from_arrays(means.ravel(), means.shape[1]).cast(tables.EMBEDDING.type)
        for means in group_means(_embedder(encoder, precision, device), [groups])
    ]
    columns = {
        **{name: rows[name] for name in rows.column_names if name != "texts"},
        tables.EMBEDDING.name: pa.chunked_array(vectors),
        "n_posts_used": sizes_of(groups),
        tables.ENCODER_ID.name: pa.repeat(encoder.id, len(rows)),
    }
    return pa.table(columns, schema)


def _source(name: str) -> EncoderSource:
    path = Path(name).expanduser()
    return path.absolute() if path.exists() else hub_name(name)


@lru_cache(maxsize=1)
def _embedder(encoder: Encoder, precision: Precision, device: Device) -> Embedder:
    return Embedder(encoder, precision, machine_device(device), pa.cpu_count())
