"""Time ArviZ's PSIS-LOO of the scale model, the log-likelihood included.

Usage: python arviz_loo.py RUN DRAWS.csv

Imports and file reading are left out of the time, and the faster of two calls is reported.
"""

import json
import sys
import time
from pathlib import Path

import arviz
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def read_table(path: Path) -> dict[str, Array]:
    """The columns of a CSV file of numbers."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return dict(zip(lines[0].split(","), np.loadtxt(lines[1:], delimiter=",", ndmin=2).T))


def true_distances(ranges: dict[str, Array], run: Path) -> Array:
    truth, beacons = read_table(run / "truth.csv"), read_table(run / "beacons.csv")
    row = (ranges["beacon"][:, None] == beacons["beacon"]).argmax(axis=1)
    dx, dy = (np.interp(ranges["time"], truth["time"], truth[a]) - beacons[a][row] for a in "xy")
    return np.asarray(np.hypot(dx, dy))


def elpd(draws: dict[str, Array], ranges: dict[str, Array], distance: Array) -> float:
    ids, beacon = np.unique(ranges["beacon"], return_inverse=True)
    offsets = np.stack([draws[f"beta[{name:g}]"] for name in ids], axis=1)
    kappa, sigma = draws["kappa"][:, None], draws["sigma"][:, None]
    z = (ranges["range"] - (1 + kappa) * distance - offsets[:, beacon]) / sigma
    log_likelihood = -0.5 * z * z - np.log(sigma * np.sqrt(2 * np.pi))
    chains = len(np.unique(draws["chain"]))
    data = arviz.from_dict(
        {
            "posterior": {"sigma": sigma.reshape(chains, -1)},
            "log_likelihood": {"range": log_likelihood.reshape(chains, -1, len(distance))},
        }
    )
    return float(arviz.loo(data, reff=1.0).elpd)


def main(run: Path, draws_file: Path) -> None:
    ranges, draws = read_table(run / "ranges.csv"), read_table(draws_file)
    distance = true_distances(ranges, run)
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        result = elpd(draws, ranges, distance)
        seconds.append(time.perf_counter() - began)
    print(json.dumps({"seconds": min(seconds), "elpd": result}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
