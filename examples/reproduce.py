"""Draw the six merging results, computed curve beside theory: python examples/reproduce.py"""

import argparse
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure
from theorems import result1, result2, result3, result4, result5, result6

RESULTS = (result1, result2, result3, result4, result5, result6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/figures"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with style.context(Path(__file__).parent / "theorems" / "figure.mplstyle"):
        for number, result in enumerate(RESULTS, start=1):
            figure = Figure()
            figure.suptitle(result.__doc__)
            result.draw(*figure.subplots(1, 2))
            path = folder / f"result{number}.png"
            figure.savefig(path)
            print(f"{path}  {result.__doc__}")


if __name__ == "__main__":
    main()
