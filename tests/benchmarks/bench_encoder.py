"""The bare encoder against its peers, without Spark, with each one's fidelity to float32 transformers.

python -m tests.benchmarks.bench_encoder
python -m tests.benchmarks.bench_encoder --encoder FacebookAI/roberta-base
python -m tests.benchmarks.bench_encoder --compact
python -m tests.benchmarks.bench_encoder --device cuda --posts 330000

Without the hub, add --random-weights. Posts are then synthetic, unless --vocabulary names DistilBERT's vocab.txt.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from sociolect.encoder.folder import HEAD_PARTS
from sociolect.encoder.head import unit
from sociolect.encoder.inference.cpu import has_int8
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.network import half_type
from sociolect.encoder.sources import assemble
from sociolect.encoder.tokens import TextTokenizer, load_tokenizer
from sociolect.encoder.training.branch import new_branch
from sociolect.encoder.training.saving import narrowed, save_encoder
from sociolect.settings.encoder import ENGLISH_ENCODER
from sociolect.text.clean import clean_texts
from tests.benchmarks.harness import CORES, corpora
from tests.encoder.corpus import centred_cosine, reference_vectors
from tests.encoder.tiny import write_random_encoder

WORDS = [f"w{number}" for number in range(30_000)]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
POTION = "minishlab/potion-base-8M"
FIDELITY_POSTS, CALIBRATION_POSTS = 2000, 300
GPU_BATCHES, GPU_TRIES = (128, 256, 512, 1024, 2048, 4096), 3


def real_texts(name, count):
    """A fixed sample of a corpus's cleaned, distinct posts."""
    texts = pd.read_parquet(corpora() / name, columns=["text"]).text
    texts = texts.sample(min(2 * count, len(texts)), random_state=0)
    return list(dict.fromkeys(clean_texts(pa.array(texts)).to_pylist()))[:count]


def synthetic_texts(count):
    """About as long as cleaned tweets: 22 tokens."""
    random, words = np.random.default_rng(0), np.array(WORDS)
    return [" ".join(random.choice(words, size)) for size in random.integers(4, 37, count)]


def ours(encoder, precision, device):
    embedder = Embedder(encoder, precision, device, CORES)
    return lambda texts: embedder.embed(pa.array(texts))


def sentence_transformers(encoder, dtype, device):
    from sentence_transformers import SentenceTransformer, models

    manifest = encoder.manifest
    modules = [
        models.Transformer(str(encoder.folder), max_seq_length=manifest.max_tokens),
        models.Pooling(encoder.architecture.width, manifest.pooling),
        *([models.Normalize()] if manifest.normalise else []),
    ]
    model = SentenceTransformer(modules=modules, device=device)
    return partial(model.to(dtype).encode, batch_size=32 if device == "cpu" else 1024)


def at_best_batch_size(encode, texts, clock):
    """`encode` with the batch size at which it is quickest on these texts."""
    encode(texts, batch_size=GPU_BATCHES[-1])
    rates = {size: timed_rate(partial(encode, batch_size=size), texts, clock)[0] for size in GPU_BATCHES}
    print("posts a second by batch size:", {size: round(rate) for size, rate in rates.items()})
    return partial(encode, batch_size=max(rates, key=rates.get))


def timed_rate(embed, texts, clock):
    """Posts a second, and the vectors."""
    started = clock()
    vectors = embed(texts)
    return len(texts) / (clock() - started), vectors


def static_model():
    from model2vec import StaticModel

    return partial(StaticModel.from_pretrained(POTION).encode, use_multiprocessing=False)


def compact(encoder, folder, layers, units=256):
    """An encoder of the shape that `run` fits. What its head and branch have learnt does not change its speed."""
    head = (
        np.zeros(encoder.architecture.width, np.float32),
        np.eye(encoder.architecture.width, 256, dtype=np.float32),
    )
    weights = narrowed(encoder, units) | dict(zip(HEAD_PARTS, head, strict=True)) | new_branch(256, 256, 0)
    folder.mkdir()
    return save_encoder(encoder, folder, weights, layers=layers, pooling="mean")


def export_onnx(encoder, path):
    from transformers import AutoModel

    class Cls(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModel.from_pretrained(encoder.folder, attn_implementation="eager")

        def forward(self, ids, mask):
            return self.model(ids, mask).last_hidden_state[:, 0]

    example = torch.ones(2, 8, dtype=torch.long), torch.ones(2, 8, dtype=torch.long).tril(5)
    axes = {name: {0: "posts", 1: "tokens"} for name in ("ids", "mask")}
    torch.onnx.export(Cls().eval(), example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False)
    return path


def in_padded_batches(encoder, run):
    """A runtime at its best: batches sorted by their number of tokens, so with little padding."""
    tokenize = TextTokenizer(load_tokenizer(encoder), encoder.manifest)

    def embed(texts):
        tokens = tokenize(pa.array(texts))
        vectors = np.empty((len(texts), encoder.architecture.width), np.float32)
        for posts in tokens.batches(768):
            batch = tokens.take(posts)
            mask = np.arange(batch.lengths.max()) < batch.lengths[:, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = batch.ids
            vectors[posts] = run({"ids": ids, "mask": mask.astype(np.int64)})
        return vectors

    return embed


def onnx_runtime(encoder, path, int8):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    if int8:
        quantize_dynamic(path, path := path.with_name("int8.onnx"), per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return in_padded_batches(encoder, lambda inputs: session.run(None, inputs)[0])


def openvino(encoder, path, int8):
    """int8 is NNCF's, with its settings for transformers, calibrated on other tweets than those timed."""
    sys.modules["openvino_telemetry"] = None  # It would report this use to its maker.
    import openvino

    model = openvino.Core().read_model(path)
    if int8:
        import nncf

        batches = []
        note = in_padded_batches(encoder, lambda inputs: batches.append(inputs) or 0)
        note(real_texts("pan17-en/test.parquet", CALIBRATION_POSTS))
        model = nncf.quantize(model, nncf.Dataset(batches), model_type=nncf.ModelType.TRANSFORMER)
    model = openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": CORES})
    return in_padded_batches(encoder, lambda inputs: model(inputs)[0])


def compact_rates(encoder, device, scratch, clock):
    """Posts a second for the compact encoders and their peers. Each sees its tweets once, after a warm-up."""
    (scratch / "minilm").mkdir()
    minilm, half = assemble(MINILM, scratch / "minilm"), half_type(torch.device(device))
    loaders = {
        "sentence-transformers, DistilBERT": (partial(sentence_transformers, encoder, half, device), 1000),
        "sentence-transformers, all-MiniLM-L6-v2": (
            partial(sentence_transformers, minilm, half, device),
            3000,
        ),
        "sociolect, all-MiniLM-L6-v2": (partial(ours, minilm, "auto", device), 3000),
        "model2vec, potion-base-8M": (static_model, 100_000),
        "sociolect, --layers 0": (partial(ours, compact(encoder, scratch / "0", 0), "auto", device), 100_000),
        "sociolect, `run`'s encoder": (
            partial(ours, compact(encoder, scratch / "1", 1), "auto", device),
            50_000,
        ),
    }
    texts, rates = real_texts("pan17-en/train.parquet", 100_200), {}
    for name, (load, count) in loaders.items():
        torch.set_num_threads(CORES)
        embed = load()
        embed(texts[-200:])
        rates[name] = timed_rate(embed, texts[:count], clock)[0]
    return rates


def contenders(encoder, scratch):
    """On a CPU, each one's name and how to load it."""
    yield "sociolect", partial(ours, encoder, "auto", "cpu")
    yield "sociolect, fp32", partial(ours, encoder, "fp32", "cpu")
    if has_int8():
        yield "sociolect, int8", partial(ours, encoder, "int8", "cpu")
    if find_spec("sentence_transformers"):
        # Emulated bfloat16 is many times slower than float32.
        for dtype in dict.fromkeys([torch.float32, half_type(torch.device("cpu"))]):
            name = f"sentence-transformers, {str(dtype).removeprefix('torch.')}"
            yield name, partial(sentence_transformers, encoder, dtype, "cpu")
    if encoder.manifest.pooling == "cls":  # The exported graph ends at [CLS].
        path = export_onnx(encoder, scratch / "model.onnx")
        if find_spec("onnxruntime"):
            yield "ONNX Runtime, float32", partial(onnx_runtime, encoder, path, False)
            yield "ONNX Runtime, int8", partial(onnx_runtime, encoder, path, True)
        yield "OpenVINO, its default precision", partial(openvino, encoder, path, False)
        if find_spec("nncf"):
            yield "OpenVINO, calibrated int8", partial(openvino, encoder, path, True)


def float32_vectors(encoder, texts, device):
    """What transformers gives for the first texts."""
    manifest = encoder.manifest
    plain = reference_vectors(
        encoder.folder, texts[:FIDELITY_POSTS], manifest.max_tokens, manifest.pooling, device
    )
    return unit(plain) if manifest.normalise else plain


def measure(encoder, samples, scratch, clock, seconds):
    """On a CPU, a row for each corpus and contender: posts a second, and the centred cosine."""
    references = {corpus: float32_vectors(encoder, texts, "cpu") for corpus, texts in samples.items()}
    for name, load in contenders(encoder, scratch):
        torch.set_num_threads(CORES)
        embed = load()
        for corpus, texts in samples.items():
            embed(texts[:16])
            rates, started = [], clock()
            while not rates or clock() - started < seconds:
                rate, vectors = timed_rate(embed, texts, clock)
                rates.append(rate)
            # The best pass counts: runtimes compile for each new shape.
            yield corpus, name, max(rates), centred_cosine(vectors[:FIDELITY_POSTS], references[corpus])


def gpu_contenders(encoder, device, scratch):
    """Each one's name, how to load it, and the encoder of `run`'s kind that it is, if it is one."""
    for precision in ("auto", "fp32"):
        yield f"sociolect, {precision}", partial(ours, encoder, precision, device), None
    for layers, units in ((encoder.architecture.layers, None), (1, 256), (0, None)):
        fitted = compact(encoder, scratch / str(layers), layers, units)
        yield f"sociolect, --layers {layers} with characters", partial(ours, fitted, "auto", device), fitted
    for dtype in ("bfloat16", "float16") if find_spec("sentence_transformers") else ():
        load = partial(sentence_transformers, encoder, getattr(torch, dtype), device)
        yield f"sentence-transformers, {dtype}", load, None


def measure_gpu(encoder, samples, device, scratch, clock):
    """The rows of `measure`, on a GPU. A rate is the median of some tries, each on posts not seen before."""
    for name, load, fitted in gpu_contenders(encoder, device, scratch):
        for corpus, texts in samples.items():
            size = len(texts) * 10 // (10 * GPU_TRIES + 3)
            tries, warm_up = (
                [texts[n * size : (n + 1) * size] for n in range(GPU_TRIES)],
                texts[GPU_TRIES * size :],
            )
            embed = load()
            embed(warm_up)
            if not name.startswith("sociolect"):
                embed = at_best_batch_size(embed, warm_up, clock)
            rates = [timed_rate(embed, part, clock)[0] for part in tries]
            print(f"tries of {size} posts:", *map(round, rates))
            checked = texts[:FIDELITY_POSTS]
            # transformers does not know the character branch.
            expected = (
                ours(fitted, "fp32", "cpu")(checked) if fitted else float32_vectors(encoder, checked, device)
            )
            yield corpus, name, np.median(rates), centred_cosine(embed(checked), expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--encoder", default=ENGLISH_ENCODER, help="a name on the hub")
    parser.add_argument("--compact", action="store_true", help="time the compact encoders and their peers")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--random-weights", action="store_true", help="of DistilBERT's shape: needs no hub")
    parser.add_argument("--vocabulary", type=Path, help="a vocab.txt, for --random-weights on real posts")
    parser.add_argument(
        "--posts", type=int, default=640, help="tweets; of Reddit, a third; on a GPU, a fifth"
    )
    parser.add_argument("--seconds", type=float, default=5, help="how long to repeat each measurement")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: divide by CPU seconds")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        redirect_stdout(sys.stderr),
        warnings.catch_warnings(action="ignore"),
    ):
        scratch = Path(scratch)
        source = options.encoder
        if options.random_weights:
            words = options.vocabulary.read_text().split() if options.vocabulary else WORDS
            source = write_random_encoder(scratch / "random", dim=768, layers=6, heads=12, words=words)
        if options.random_weights and not options.vocabulary:
            samples = {"synthetic": synthetic_texts(options.posts)}
        else:
            samples = {
                "tweets": real_texts("pan17-en/train.parquet", options.posts),
                "Reddit": real_texts(
                    "reddit/posts.parquet", options.posts // (3 if options.device == "cpu" else 5)
                ),
            }
        clock = time.process_time if options.cpu_time else time.perf_counter
        encoder = assemble(source, scratch)
        if options.compact:
            rates = compact_rates(encoder, options.device, scratch, clock)
        else:
            rows = (
                measure(encoder, samples, scratch, clock, options.seconds)
                if options.device == "cpu"
                else measure_gpu(encoder, samples, options.device, scratch, clock)
            )
            results = pd.DataFrame(columns=["corpus", "name", "rate", "cosine"])
            for row in rows:
                print(*row)
                results.loc[len(results)] = row

    where = f"{CORES} cores" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    if options.compact:
        print(f"| Encoder | Tweets/s, {where} | Times the first |\n|---|---|---|")
        for name, rate in rates.items():
            print(f"| {name} | {rate:,.0f} | {rate / next(iter(rates.values())):.1f} |")
        return
    print(f"| Posts | Encoder | Posts/s, {where} | Centred cosine | Times the fastest peer at 0.99 |")
    print("|---|---|---|---|---|")
    for corpus, rows in results.groupby("corpus", sort=False):
        best = rows.rate[~rows.name.str.startswith("sociolect") & (rows.cosine >= 0.99)].max()
        for row in rows.itertuples():
            print(f"| {corpus} | {row.name} | {row.rate:,.0f} | {row.cosine:.4f} | {row.rate / best:.2f} |")


if __name__ == "__main__":
    main()
