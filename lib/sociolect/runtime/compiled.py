"""The one way to compile a loop, and views of Arrow's buffers to loop over."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
import numpy as np
import pyarrow as pa
from llvmlite import ir

AHEAD = 32
"""How many turns of a loop early to `prefetch`."""

# Declares a loop written in LLVM's own terms. Its callers do not pass its first argument.
intrinsic = cast(Callable[..., Callable[..., Any]], numba.extending.intrinsic)


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile `function` with Numba on first use, and cache the machine code on disk."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    try:
        compiled = compiler(function)
    except RuntimeError:  # Neither the package nor the home folder is writable, as on most executors.
        numba.config.CACHE_DIR = _private_temp_folder()  # type: ignore[attr-defined]
        compiled = compiler(function)
    source = Path(function.__code__.co_filename)
    _adopt(
        source.parent / "__pycache__",
        f"{source.stem}.{function.__name__}-*.nb?",
        Path(compiled.stats.cache_path),
    )
    return cast(F, compiled)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that other kernels call for each post or token. It can neither make nor return an array.

    Numba then leaves out the atomic reference counts of its arguments, which cost more than a short word does.
    """
    return kernel(function, _nrt=False)


def _adopt(packaged: Path, pattern: str, cache: Path) -> None:
    """Copy the machine code that came with a read-only package, since Numba reads only where it can write."""
    if cache != packaged:
        for file in sorted(packaged.glob(pattern)):  # The code sorts before its index.
            if not (cache / file.name).exists():
                copy = shutil.copyfile(file, cache / f"{file.name}.{os.getpid()}")
                os.replace(copy, cache / file.name)


def _private_temp_folder() -> str:
    folder = Path(tempfile.gettempdir(), f"sociolect-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Numba unpickles its cache, so a folder that another account made first must not be used.
    return str(folder) if folder.lstat().st_uid == os.getuid() else tempfile.mkdtemp()


@intrinsic
def prefetch(typing, array, at):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """Start fetching an array's element at this flat position into the cache. Any position is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, arguments[1:]), ir.IntType(8).as_pointer())
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # To read, into every level, as data.

    return numba.void(array, numba.intp), generate


@intrinsic
def count_ones(typing, bits):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
    """How many of an integer's bits are set."""
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def string_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of `texts` (not copied) and the int64 offsets of their bounds."""
    texts = texts.cast(pa.large_string())
    _, offsets, data = texts.buffers()
    view = np.frombuffer(data or b"", np.uint8)
    view.flags.writeable = False  # One signature, and so one compilation, wherever the buffer came from.
    if not len(texts):
        return view, np.zeros(1, np.int64)
    return view, np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1].copy()


def string_array(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """The inverse of `string_buffers`."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
