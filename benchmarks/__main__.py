"""python -m benchmarks [NAME ...]: generate inputs, run benchmarks and print Markdown tables."""

import argparse
import importlib
import tempfile
from pathlib import Path

BENCHMARK_NAMES = (
    "defaults",
    "headline",
    "features",
    "inputs",
    "interfaces",
    "scale",
    "weighted",
    "level",
    "dependence",
    "few_graphs",
    "studies",
    "validity",
    "designs",
    "units",
    "unaligned",
    "unaligned_speed",
    "diff",
    "study_speed",
    "power",
    "switch",
    "staged",
    "published",
    "peers",
    "sizes",
    "paper",
    "alarms",
    "monitor",
    "growth",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["headline"], help=" ".join(BENCHMARK_NAMES))
    for name in parser.parse_args().names:
        if name not in BENCHMARK_NAMES:
            parser.error(f"NAME must be one of {', '.join(BENCHMARK_NAMES)}; got {name!r}")
        with tempfile.TemporaryDirectory() as work_directory:
            importlib.import_module(f"benchmarks.{name}").main(Path(work_directory))
