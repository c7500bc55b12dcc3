import json

import pytest
import yaml

# The keys and settings that the stored config.yaml describes but does not use.
OTHER_KEYS = """
format_version: 1
preset: mine
device: cuda
mnist_dir: images
presets: { mine: { seed: 7 } }
inference:
  copies: [2, 3]
  simulations: [normal, skewed, binary]
  only: [datasynthesizer, dpgan]
  bounds: { skewed: { y3: [0, 16] } }
  synthesizers:
    datasynthesizer: { settings: { bounds: public, noise_factor: 0.5 }, copies: [4] }
    copula_shirley: { settings: { noise_factor: 0.5 } }
    dpgan: { gpu_block: 100, settings: { noise_factor: 0.5, device: cpu } }
    dpctgan: { settings: { noise_factor: 0.5, reset_seed: false } }
    pategan: { settings: { rounds_factor: 2, latent_mismatch: false } }
    patectgan: { settings: { rounds_factor: 2, shared_teachers: false, reset_seed: false } }
    moments: { settings: { analyses: [[y1, y2]], integers: [y1] } }
    marginals: { settings: { analyses: [[y1, y2]] } }
    mst: { engine: library, settings: { bins: 10 } }
  variants:
    mine: { patectgan: { engine: library, settings: { seed_each_copy: false } } }
"""


def part_of(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: part_of(now[key], value) for key, value in then.items() if key in now}
    return now


def resolved(study):
    return json.loads(study.model_dump_json())


def test_the_other_keys_keep_their_meaning(configure):
    keys = yaml.safe_load(OTHER_KEYS)
    study = resolved(configure(**keys))
    assert study["seed"] == 7
    for key in "device", "mnist_dir", "inference":
        assert part_of(study[key], keys[key]) == keys[key]


@pytest.mark.parametrize("preset", ["quick", "paper", "record", "extend", "findings", "test"])
def test_a_kept_config_yaml_is_accepted(configure, stored, preset):
    keys = yaml.safe_load((stored / "config.yaml").read_bytes()) | {"preset": preset}
    study = resolved(configure(**keys))
    assert study["preset"] == preset
    assert part_of(study["equivalence"], keys["equivalence"]) == keys["equivalence"]


def test_the_settings_that_a_run_saved_repeat_it(configure, stored):
    saved = json.loads((stored / "run/config.json").read_bytes())
    study = resolved(configure(**saved))
    for key in "seed", "inference", "disparity", "record":
        assert part_of(study[key], saved[key]) == saved[key]


LATER_KEYS = """
record: { use: true, presets: [leaderboard], verify_blocks: 3, verify_seed: 7 }
disparity:
  dpwgan: { original_stop: true }
  likely_authors:
    mine: { method: dpwgan, changes: { width: 8 }, settings: [balanced], epsilons: [5], models: 3 }
inference:
  synthesizers:
    tailored: { replications: 3, one_fit: false, frozen_seeds: true }
    copula_shirley: { settings: { tawn: false, old_bb7: true } }
    dpctgan: { settings: { release: 0.2.5 }, epsilon_cap: 9 }
    mine: { composition: zcdp, rule: tf, block: 200, settings: { bins: 20, survey: { bins: 8 } } }
  scenarios:
    survey: { rows: 2000, synthesizers: [mine], encoding: utf-8, fidelity: { target: ill } }
"""


def test_the_keys_that_254ee8d_added_keep_their_meaning(configure, stored, tmp_path):
    keys, given = yaml.safe_load(LATER_KEYS), yaml.safe_load(LATER_KEYS)
    (tmp_path / "mine.py").write_text("def synthesize(table, schema, **options): return table\n")
    (tmp_path / "env.yaml").write_text("dependencies: [pandas]\n")
    given["inference"]["synthesizers"]["mine"] |= {
        "function": f"{tmp_path}/mine.py:synthesize",
        "env": f"{tmp_path}/env.yaml",
    }
    given["inference"]["scenarios"]["survey"] |= {
        "table": str(stored / "table.csv"),
        "schema": str(stored / "schema.json"),
        "analyses": str(stored / "254ee8d/analyses.yaml"),
        "undeclared": ["y ~ g"],
    }
    assert part_of(resolved(configure(**given)), keys) == keys


@pytest.mark.parametrize(
    "preset", ["quick", "paper", "record", "extend", "findings", "leaderboard", "test"]
)
def test_the_config_yaml_of_254ee8d_is_accepted(configure, later, preset):
    text = (later / "config.yaml").read_text(encoding="utf-8")
    # The step in CHANGELOG.md. The manual never showed these two files.
    keys = yaml.safe_load(text.replace("workflow/peers/", "src/dipstick/replicas/peers/"))
    study = resolved(configure(**keys | {"preset": preset}))
    assert study["preset"] == preset
    for key in "equivalence", "record":
        assert part_of(study[key], keys[key]) == keys[key]
