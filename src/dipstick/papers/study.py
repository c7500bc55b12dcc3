"""The study that config.yaml describes: what any study has, and what the two papers add."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from dipstick.papers.ganev.config import Disparity
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.runs.config import Inference, Study, resolve


class Simulations(Inference):
    built_in = SIMULATIONS
    usual = ("normal", "skewed", "binary")


class Papers(Study):
    inference: Simulations
    mnist_dir: Path | None
    acs_dir: Path | None = None
    disparity: Disparity

    def fit_settings(self) -> dict[str, dict[str, Any]]:
        """Images in `mnist_dir` are taken for MNIST until they have been read."""
        config = self.disparity
        images = "mnist" if self.mnist_dir else config.images
        shared = {"images": images, "class_cap": config.class_cap, "focus": config.focus}
        return {
            name: fit.to_dict() | shared | {"seed": self.seed}
            for name, fit in config.fits().items()
        }


def configure(root: Path, user: dict[str, Any], config_files: Sequence[Path] = ()) -> Papers:
    """From root/config.yaml and the user's keys. Paths may be relative to any of those files."""
    defaults = yaml.safe_load((root / "config.yaml").read_bytes())
    return resolve(Papers, defaults, user, [*(file.parent for file in config_files[::-1]), root])


def recorded_studies(root: Path, record: Papers) -> list[Papers]:
    """The preset `record`, and the other presets whose cells the record holds."""
    return [record, *(configure(root, {"preset": name}) for name in record.record.presets)]


def saved_study(config_json: str | Path) -> Papers:
    return Papers.model_validate_json(Path(config_json).read_bytes())
