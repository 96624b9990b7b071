"""Prints each query's ten nearest documents by cosine, as JSON: rank.py FILE.

FILE has `documents` and `queries`, each a list of vectors.
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def unit_rows(vectors: list[list[float]]) -> NDArray[np.float64]:
    rows = np.array(vectors)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


if __name__ == "__main__":
    given = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    cosines = unit_rows(given["queries"]) @ unit_rows(given["documents"]).T
    print(json.dumps([[[int(at), row[at]] for at in np.argsort(-row, kind="stable")[:10]] for row in cosines]))
