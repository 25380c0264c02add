"""How the time grows when one dimension of the input grows tenfold."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

from speed_timing import at_most, at_once, gradlint, show

Tree = dict[str, str]


def function(number: int, *, hazard: bool) -> str:
    """Return ten lines of tensor code, with one fixable finding or none."""
    return f'''\
def f{number}(x, y):
    """Return a length."""
    a = x * y + {number}
    b = torch.relu(a).mean(dim=0)
    c = [a, b]
    d = torch.cat(c)
    s = (d * d).sum()
    return {"torch.sqrt(s)" if hazard else "s"}


'''


def module(functions: int, *, hazard_every: int) -> str:
    parts = (function(number, hazard=number % hazard_every == 0) for number in range(functions))
    return "import torch\n" + "".join(parts)


def many_files(size: int) -> Tree:
    return {f"m{number}.py": module(10, hazard_every=10) for number in range(size)}


def many_lines(size: int) -> Tree:
    return {"m.py": module(max(size // 10, 1), hazard_every=10)}


def many_statements(size: int) -> Tree:
    steps = ("x = x * y + 1", "y = torch.tanh(x) - y", "x = torch.relu(x - y)", "y = y + x.mean()")
    body = "".join(f"    {steps[number % len(steps)]}\n" for number in range(size))
    return {
        "m.py": f"import torch\ndef f(x, y):\n{body}    return torch.sqrt(((x - y) ** 2).sum())\n"
    }


def many_findings(size: int) -> Tree:
    return {"m.py": module(size, hazard_every=1)}


def many_findings_together(size: int) -> Tree:
    body = "".join(f"    t = t + torch.sqrt((x[{i}] ** 2).sum())\n" for i in range(size))
    return {"m.py": f"import torch\ndef f(x, t):\n{body}    return t\n"}


def many_masks(size: int) -> Tree:
    body = "    x = torch.where(x > 0, torch.log(x), x)\n" * size
    return {"m.py": f"import torch\ndef f(x):\n{body}    return x\n"}


def many_star_imports(size: int) -> Tree:
    """Each module takes a name from the package, which has to search all of them for it."""
    user = "import torch\nfrom pkg import f{0}\ndef f{1}(x):\n    return torch.sqrt(f{0}(x) ** 2)\n"
    modules = {f"pkg/m{at}.py": user.format((at + 1) % size, at) for at in range(size)}
    return {"pkg/__init__.py": "".join(f"from .m{at} import *\n" for at in range(size)), **modules}


def many_callers(size: int) -> Tree:
    helper = "import torch\ndef length(x):\n    return torch.sqrt((x * x).sum())\n"
    caller = "from helper import length\ndef f(x):\n    return length(x * 2).item()\n"
    return {"helper.py": helper, **{f"m{at}.py": caller for at in range(size)}}


def many_cells(size: int) -> Tree:
    """Each cell takes a root of what the one before it made."""
    steps = (f"x{at + 1} = torch.sqrt((x{at} * x{at}).sum(-1))" for at in range(size))
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": text}
        for text in ("import torch\nx0 = features()", *steps, f"x{size}.backward()")
    ]
    return {"m.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})}


def ring(size: int, *, calls: bool) -> Tree:
    parts = (
        f"def f{at}(x):\n    y = x - {f'f{(at + 1) % size}(x)' if calls else 'x.mean()'}\n"
        "    return torch.sqrt(y * y)\n"
        for at in range(size)
    )
    return {"m.py": "import torch\n" + "".join(parts)}


DIMENSIONS: dict[str, tuple[Callable[[int], Tree], int]] = {
    "files": (many_files, 50),
    "lines in a file": (many_lines, 4000),
    "statements in a function": (many_statements, 1000),
    "findings in a file": (many_findings, 100),
    "findings in a function": (many_findings_together, 100),
    "masks in a chain": (many_masks, 60),
    "star imports of a package": (many_star_imports, 160),
    "callers of a helper": (many_callers, 100),
    "chained notebook cells": (many_cells, 40),
}
FIXED_TOO = tuple(DIMENSIONS)[:5]


def seconds(tree: Tree, flags: tuple[str, ...]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in tree.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        cost = gradlint(folder, *flags)
        unchanged = any((folder / name).read_text() == text for name, text in tree.items())
    is_cleared = "helper.py" in tree  # by its callers, unless they are too many to ask
    if unchanged if flags else b" GRD" not in cost.output and not is_cleared:
        sys.exit("nothing was found or fixed in the generated code, so its time says nothing")
    return cost.cpu


def beyond_start_up(
    generate: Callable[[int], Tree], size: int, flags: tuple[str, ...], repeats: int
) -> tuple[float, float]:
    """Return the mean times of an input and of ten times as much, less that of the least one."""
    least, once, tenfold = (
        partial(seconds, generate(count), flags) for count in (2, size, 10 * size)
    )
    large, small, start_up = at_once(lambda: mean(tenfold() for _ in range(repeats)), once, least)
    return small - start_up, large - start_up


def scaling(repeats: int) -> None:
    print("Ten times the input: mean CPU time on one core, less the start-up that would hide it")
    for name, (generate, size) in DIMENSIONS.items():
        for flags in ((), ("--fix",)) if name in FIXED_TOO else ((),):
            small, large = beyond_start_up(generate, size, flags, repeats)
            growth = large / small if small > 0 else float("inf")
            figures = f"{size:,}: {small:.2f} s, {10 * size:,}: {large:.2f} s, {growth:.1f} times"
            show(" ".join([name, *flags]), figures, at_most(growth, 12))
    recursion()


def recursion() -> None:
    chained, apart = (seconds(ring(400, calls=each), ()) for each in (True, False))
    figures = f"{chained:.2f} s, and {apart:.2f} s if they call nothing"
    show("a ring of 400 functions", figures, at_most(chained / apart, 3))
