"""Table 1 of Komninos and Manandhar 2016, for the three models of the standard run."""

import os
from pathlib import Path

from benchmarks.standard import standard_model
from extvec import evaluate_similarity, load_vectors

DATASETS = {"WordSim-353": "wordsim353/combined.tab", "SimLex-999": "SimLex-999/SimLex-999.txt"}
PAPER = {"win5": (0.714, 0.389), "lg": (0.621, 0.460), "ext": (0.678, 0.414)}


def main() -> None:
    folder = Path(os.environ["EXTVEC_DATA"]) / "similarity"
    print("| Model |", *(f"{name} (95% interval) | Covered | Paper |" for name in DATASETS))
    print("| --- |", *["--- | ---: | ---: |"] * len(DATASETS))
    for name, published in PAPER.items():
        vectors = load_vectors(standard_model(name))
        scores = [evaluate_similarity(vectors, folder / file) for file in DATASETS.values()]
        cells = (
            f"{score.spearman:.3f} ({score.low:.2f} to {score.high:.2f}) "
            f"| {score.covered} | {paper:.3f} |"
            for score, paper in zip(scores, published, strict=True)
        )
        print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
