"""Writes a similarity workload's inputs: vector-data.py NAME QUERIES_PATH QUERIES ITEMS_PATH ITEMS."""

import csv
import gzip
import os
import sys

import numpy as np

FASHION = os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist")
WORDNET = os.environ.get("WORDNET_DIR", "/usr/share/wordnet")


def images(part, count):
    with gzip.open(f"{FASHION}/{part}-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)[:count].astype(np.float32)


def definitions(count):
    """Evenly spread over the four parts of speech."""
    glosses = []
    for part in ("noun", "verb", "adj", "adv"):
        with open(f"{WORDNET}/data.{part}", encoding="utf-8") as file:
            glosses += [line.split("|", 1)[1].strip() for line in file if not line.startswith(" ")]
    count = min(count, len(glosses))
    return [glosses[place * len(glosses) // count] for place in range(count)]


def write(name, path, count, are_queries):
    if name == "wordnet":
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([text] for text in ["text", *definitions(count)])
        return
    random = np.random.default_rng(int(are_queries))
    if name == "gaussian":
        vectors = random.standard_normal((count, 128), np.float32)
    elif name == "clusters":
        # Like sentence embeddings: topics, in a spectrum that falls slowly.
        topics = np.random.default_rng(2).standard_normal((500, 384), np.float32)
        spread = np.arange(1, 385, dtype=np.float32) ** np.float32(-0.3)
        vectors = (topics[random.integers(500, size=count)] + random.standard_normal((count, 384), np.float32)) * spread
    elif name == "bits":
        vectors = (random.random((count, 256)) < 0.3).astype(np.uint8)
    elif name == "points":
        vectors = random.random((count, 3), np.float32)
    else:
        vectors = images("t10k" if are_queries else "train", count) / np.float32(255 if name.endswith("scaled") else 1)
    with open(path, "wb") as file:
        np.save(file, vectors)


name, query_path, queries, item_path, items = sys.argv[1:]
for path, count, are_queries in ((query_path, queries, True), (item_path, items, False)):
    write(name, f"{path}.draft", int(count), are_queries)
    os.rename(f"{path}.draft", path)
