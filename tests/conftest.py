import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from dipstick.papers.study import Papers
from dipstick.runs.config import resolve

ROOT = Path(__file__).parents[1]
SCREENS = [{"width": 390, "height": 844}, {"width": 1280, "height": 800}]


@pytest.fixture(scope="session")
def shared():
    """Reference material that may lie beside the checkout, and whose licences keep it out."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def configure():
    """The study that config.yaml describes, with these keys of a user's."""
    defaults = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    return lambda **user: resolve(Papers, defaults, user, [ROOT])


@pytest.fixture(scope="session")
def run_in_env():
    """Run Python in one of the workflow's conda envs: `run_in_env("vine", script, *arguments)`."""

    def run(name, *arguments):
        python = ROOT / "results" / "envs" / name / "bin" / "python"
        if not python.exists():
            pytest.fail(f"the {name} env is not built; run `make envs`")
        variables = os.environ | {"PYTHONPATH": str(ROOT / "src"), "OMP_NUM_THREADS": "1"}
        done = subprocess.run([python, *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def copies():
    """Five independent tables, with an outcome for each family."""
    rng = np.random.default_rng(5)

    def table(rows=300):
        x, group = rng.normal(size=rows), rng.integers(3, size=rows)
        years = rng.uniform(0.5, 2, rows)
        return pd.DataFrame(
            {
                "x": x,
                "g": np.array(list("abc"))[group],
                "years": years,
                "y": x + group + rng.normal(size=rows) * (1 + group),
                "ill": (rng.logistic(size=rows) < x).astype(int),
                "visits": rng.poisson(years * np.exp(0.3 * x)),
            }
        )

    return [table() for _ in range(5)]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    g = rng.choice(["None", "NA", "b"], 4000)
    x = rng.uniform(-2, 2, 4000)
    y = x + (g == "b") + rng.uniform(-1, 1, 4000)
    return pd.DataFrame({"y": y, "x": x, "g": g, "k": rng.integers(6, size=4000)})


@pytest.fixture
def schema():
    return {
        "fields": [
            {"name": "y", "type": "number", "constraints": {"minimum": -3, "maximum": 4}},
            {"name": "x", "type": "number", "constraints": {"minimum": -2, "maximum": 2}},
            {"name": "g", "type": "string", "constraints": {"enum": ["None", "NA", "b"]}},
            {"name": "k", "type": "integer", "constraints": {"minimum": 0, "maximum": 5}},
        ]
    }


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH; on Debian, `apt-get install chromium`")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browse(chromium):
    """Open an HTML file offline, check it, and return its Playwright page at a laptop's size.

    With every fold open, the page must fit a phone and a laptop. Its links must resolve, it must
    load no other file, and its console must stay clean until the test ends.
    """
    context, faults = chromium.new_context(offline=True), []

    def visit(path):
        tab, address = context.new_page(), Path(path).resolve().as_uri()

        def load(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                faults.append(f"needs {request.url}")

        tab.on("request", load)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.goto(address)
        links = "all => all.filter(a => a.protocol == 'file:').map(a => a.getAttribute('href'))"
        ids = tab.eval_on_selector_all("[id]", "all => all.map(element => '#' + element.id)")
        for link in set(tab.eval_on_selector_all("a[href]", links)):
            if ids.count(link) != 1 and not (Path(path).parent / link).is_file():
                faults.append(f"dead link {link}")
        folds = tab.evaluate_handle("[...document.querySelectorAll('details:not([open])')]")
        folds.evaluate("all => all.forEach(fold => fold.open = true)")
        for screen in SCREENS:
            tab.set_viewport_size(screen)
            if tab.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append(f"overflows at {screen['width']} pixels")
        folds.evaluate("all => all.forEach(fold => fold.open = false)")
        found, faults[:] = "; ".join(faults), []
        assert not found, found
        return tab

    yield visit
    context.close()
    assert not faults


def _in_r(code):
    return subprocess.run(["Rscript", "-"], input=code, capture_output=True, text=True)


@pytest.fixture
def has_r():
    """Whether R is installed, with these packages."""
    return lambda *packages: bool(
        shutil.which("Rscript") and not any(_in_r(f"library({p})").returncode for p in packages)
    )


@pytest.fixture
def rscript():
    """Runs R code, and gives what it prints."""

    def run(code):
        done = _in_r(code)
        assert not done.returncode, done.stderr
        return done.stdout

    return run
