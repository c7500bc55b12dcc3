"""`dipstick study`: lay the workflow out in a folder, where Snakemake can run it."""

import shlex
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

PACKAGE = Path(__file__).parents[1]
# pyproject.toml puts these in the wheel, under dipstick/_workflow.
PARTS = (
    "Snakefile",
    "config.yaml",
    "benchmarks",
    "envs",
    "profiles",
    "report",
    "rules",
    "workflow",
)


def study(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Lay out the simulation studies in DIR, to run with Snakemake."""
    lay_out(folder)
    steps = [f"cd {shlex.quote(str(folder))}"]
    if not find_spec("snakemake"):
        steps.insert(0, 'pip install "dipstick[study]"  # from where you installed dipstick')
    if not shutil.which("conda"):
        steps += [
            'python workflow/scripts/install_conda.py "$PWD/.conda"',
            'PATH="$PWD/.conda/condabin:$PATH"',
        ]
    steps.append("snakemake --cores all")
    print(f"The workflow is in {folder}, and its settings are in config.yaml. To run it:\n")
    print("\n".join(f"  {step}" for step in steps))
    print("\nFor your own table or synthesizer, see `scenarios` and `function` in config.yaml.")


def lay_out(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(
            f"{folder} is not an empty folder, and nothing is overwritten. Name a new one."
        )
    packed = PACKAGE / "_workflow"
    root = packed if packed.is_dir() else PACKAGE.parents[1]  # a checkout
    ignore = shutil.ignore_patterns("__pycache__", "_workflow")
    folder.mkdir(parents=True, exist_ok=True)
    # Staged, so that a copy that fails leaves the folder empty, ready for another try.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # Jobs run in conda envs, which import the library from src/.
        shutil.copytree(PACKAGE, Path(scratch, "src", "dipstick"), ignore=ignore)
        for part in PARTS:
            if (root / part).is_dir():
                shutil.copytree(root / part, Path(scratch, part), ignore=ignore)
            else:
                shutil.copyfile(root / part, Path(scratch, part))
        for path in list(Path(scratch).iterdir()):
            path.rename(folder / path.name)
