"""gensim as a contestant of `cargo xtask bench`."""

import os
from pathlib import Path

import gensim

from contest import Names, serve

BINARY = {"words_text": False, "words_binary": True}


def prepare(op: str, _dtype: str, _arrays: Names) -> tuple[str, Names] | None:
    if op not in BINARY:
        return None
    file = str(Path(os.environ["ND4RS_BENCH_WORDS"]) / op)
    names = {"load": gensim.models.KeyedVectors.load_word2vec_format, "file": file}
    return f"load(file, binary={BINARY[op]}).vectors", names


if __name__ == "__main__":
    serve(gensim.__version__, prepare)
