"""The peers of `shardrank similar`: neighbours.py euclid|cosine|text QUERIES ITEMS K THREADS OUTPUT."""

import sys

import numpy as np

# Of the sparse product. Few enough that a thread's dense copy of them stays small.
ROWS_AT_ONCE = 32


def faiss_flat(metric, query_path, item_path, k, threads):
    import faiss

    faiss.omp_set_num_threads(threads)
    queries, items = np.load(query_path), np.load(item_path)
    if metric == "euclid":
        squares, ids = faiss.knn(queries, items, k, faiss.METRIC_L2)
        return np.sqrt(np.maximum(squares, 0)), ids
    faiss.normalize_L2(queries)
    faiss.normalize_L2(items)
    return faiss.knn(queries, items, k, faiss.METRIC_INNER_PRODUCT)


def scipy_product(query_path, item_path, k, threads):
    import csv
    import re
    from concurrent.futures import ThreadPoolExecutor

    from scipy import sparse

    word = re.compile(r"[^\W_]+")
    vocabulary = {}

    def tokens(path):
        columns, starts = [], [0]
        with open(path, newline="", encoding="utf-8") as file:
            for (text,) in list(csv.reader(file))[1:]:
                columns += [vocabulary.setdefault(token, len(vocabulary)) for token in word.findall(text.lower())]
                starts.append(len(columns))
        return np.ones(len(columns), np.float32), columns, starts

    sides = [tokens(query_path), tokens(item_path)]
    queries, items = (sparse.csr_matrix(side, shape=(len(side[2]) - 1, len(vocabulary))) for side in sides)
    for counts in (queries, items):
        counts.sum_duplicates()
    rarity = 1 + np.log((1 + items.shape[0]) / (1 + np.bincount(items.indices, minlength=len(vocabulary))))
    for counts in (queries, items):
        counts.data *= rarity[counts.indices]
        counts.data /= np.repeat(np.sqrt(counts.multiply(counts).sum(axis=1).A1), np.diff(counts.indptr))
    by_token = items.T.tocsr()

    def best(first):
        scores = (queries[first : first + ROWS_AT_ONCE] @ by_token).toarray()
        np.negative(scores, out=scores)
        ids = np.argpartition(scores, k, axis=1)[:, :k]
        kept = np.take_along_axis(scores, ids, axis=1)
        order = np.argsort(kept, axis=1)
        return -np.take_along_axis(kept, order, axis=1), np.take_along_axis(ids, order, axis=1)

    with ThreadPoolExecutor(threads) as pool:
        return map(np.concatenate, zip(*pool.map(best, range(0, queries.shape[0], ROWS_AT_ONCE))))


kind, query_path, item_path, k, threads, output = sys.argv[1:]
job = (query_path, item_path, int(k), int(threads))
scores, ids = scipy_product(*job) if kind == "text" else faiss_flat(kind, *job)
with open(output, "w", encoding="utf-8") as file:
    file.write("rank,score,query_id,item_id\n")
    for query, row in enumerate(zip(scores.tolist(), ids.tolist())):
        file.writelines(f"{rank},{score:.7g},{query},{item}\n" for rank, (score, item) in enumerate(zip(*row), 1))
