import pytest

from dipstick.papers.study import Papers
from dipstick.runs.blocks import Block
from dipstick.runs.schedule import announce, equivalence_work, inference_work

GRID = [0.005, 0.05, 0.5, 2.5, 5, 8, 10, 50, 5_000_000]
NAMES = {
    "rand/moments/real_data/fast_m5_eps2_8bb3d3ff_0-999",
    "skewed/dpgan/default/fast_m5_epsall_d0ef33d4_0-9",
    "normal/patectgan/unseeded_copies/library_m5_eps2.5_3c4b9998_0-24",
}


def blocks(study, name, finished=frozenset()):
    work = inference_work(study, finished)
    return [b for b, _ in work if (b.synthesizer, b.variant) == (name, "default")]


def synthesizer(name, **arm):
    return {"inference": {"synthesizers": {name: arm}}}


@pytest.mark.parametrize("preset", ["quick", "paper", "findings", "test"])
def test_a_preset_survives_storage_and_its_blocks_have_distinct_names(configure, preset):
    study = configure(preset=preset)
    assert Papers.model_validate_json(study.model_dump_json()) == study
    work = inference_work(study, set()) + equivalence_work(study, set())
    assert len({block.name for block, _ in work}) == len(work)
    assert Block.from_json(work[0][0].to_json()) == work[0][0]


def test_an_arms_bounds_go_over_the_studys_column_by_column(configure):
    user = synthesizer("dpgan", bounds={"normal": {"y1": [-8, 8]}}, simulations=["normal"])
    user["inference"]["bounds"] = {"normal": {"y1": [-5, 5], "y2": [-6, 6]}}
    study = configure(**user)
    assert blocks(study, "dpgan")[0].bounds == {"y1": (-8, 8), "y2": (-6, 6)}
    assert blocks(study, "dpctgan")[0].bounds == {"y1": (-5, 5), "y2": (-6, 6)}


def test_the_paper_preset_is_the_papers_grid(configure):
    study = configure(preset="paper")
    for name, simulations, last in [
        ("copula_shirley", {"normal", "skewed", "binary"}, 5e6),
        ("dpctgan", {"normal", "skewed", "binary"}, 5e6),
        ("pategan", {"binary"}, 250),
        ("patectgan", {"normal", "skewed"}, 250),
    ]:
        found = blocks(study, name)
        assert {block.simulation for block in found} == simulations
        assert sorted({e for block in found for e in block.epsilons}) == [*GRID[:-1], last]
        assert sum(b.size * len(b.epsilons) for b in found) == 9000 * len(simulations)


def test_the_user_overrides_the_preset_and_a_synthesizer_overrides_the_study(configure):
    own = {"replications": 3, "synthesizers": {"moments": {"replications": 7}, "dpgan": None}}
    study = configure(preset="paper", inference=own)
    assert {b.size for b in blocks(study, "copula_shirley")} == {3}
    assert {b.size for b in blocks(study, "moments")} == {7}
    assert not blocks(study, "dpgan")


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"preset": "quik"}, "preset: 'quik' is unknown"),
        ({"sede": 1}, "sede: there is no such key"),
        ({"inference": {"replicatons": 5}}, "inference.replicatons: there is no such key"),
        ({"inference": {"replications": 0}}, "inference.replications: .* not 0"),
        ({"inference": {"replications": True}}, "inference.replications"),
        ({"inference": {"epsilons": [1, -1]}}, "inference.epsilons.1"),
        ({"inference": {"epsilons": [float("nan")]}}, "inference.epsilons.0"),
        ({"inference": {"copies": 1}}, "inference.copies"),
        ({"inference": {"simulations": ["nromal"]}}, "'nromal' is unknown"),
        ({"inference": {"only": ["dpgan", "mst"]}}, "only: mst has no entry"),
        ({"inference": {"only": "pategan", "simulations": "normal"}}, "no synthesizer to run"),
        ({"inference": {"simulations": ["normal", "rand"]}}, "no synthesizer has rand"),
        ({"inference": {"variants": {"libary": None}}}, "libary: there is no such variant"),
        ({"presets": {"mine": {"preset": "paper"}}}, "cannot build on another"),
        (synthesizer("dpgan", settings={"engine": "library"}), "goes beside `settings`"),
        (synthesizer("moments", settings={"analyses": [["y1", "y9"]]}), "no column 'y9'"),
        ({"inference": {"bounds": {"normal": {"y1": [1, 0]}}}}, "bounds.normal.y1"),
        (synthesizer("dpgan", bounds={"binary": {"y1": [0, 2]}}), "dpgan: bounds.binary.y1"),
        ({"inference": None}, "inference"),
        ({"presets": 3}, "presets"),
        (synthesizer("dpgna", block=1), "'dpgna' is unknown"),
        ({"inference": {"synthesizers": {"dpgna": None}}}, "'dpgna' is unknown"),
        (synthesizer("dpgan", engine="quick"), "dpgan.engine"),
        (synthesizer("moments", engine="library"), "moments has no engine 'library'"),
        (synthesizer("dpgan", settings={"sigmma": 1}), "dpgan has no setting 'sigmma'"),
        (synthesizer("datasynthesizer", settings={"bounds": "x"}), "datasynthesizer: bounds"),
        (synthesizer("copula_shirley", settings={"noise_factor": -1}), "noise_factor"),
        (synthesizer("dpgan", block=1000, epsilons=GRID), "over 2 GB"),
    ],
)
def test_a_bad_key_or_value_is_refused_by_name(configure, user, message):
    with pytest.raises(ValueError, match=message):
        inference_work(configure(**user), set())


def test_a_variant_inherits_settings_unless_it_changes_the_engine(configure):
    own = {
        "synthesizers": {"pategan": {"settings": {"latent_mismatch": False}}},
        "variants": {"longer": {"pategan": {"settings": {"rounds_factor": 2}}}},
    }
    arms = configure(inference=own).inference.arms()
    settings = {variant: arm.settings for variant, name, arm in arms if name == "pategan"}
    assert settings["longer"] == {"latent_mismatch": False, "rounds_factor": 2}
    assert settings["library"] == {}


@pytest.mark.parametrize("null", [None, "null"])
def test_removing_a_synthesizer_removes_its_variants(configure, null):
    arms = configure(inference={"synthesizers": {"pategan": null}}).inference.arms()
    assert "pategan" not in {name for _, name, _ in arms}


@pytest.mark.parametrize(
    "change", [{"seed": 2}, {"inference": {"rows": 5000}}, synthesizer("moments", one_fit=True)]
)
def test_blocks_made_with_other_settings_are_never_taken_up(configure, change):
    before, after = ({b.name for b in blocks(configure(**c), "moments")} for c in ({}, change))
    assert not before & after


def test_a_gpu_takes_large_blocks(configure):
    assert {b.size for b in blocks(configure(preset="paper", device="cuda"), "dpctgan")} == {250}


@pytest.mark.parametrize("name", ["copula_shirley", "dpgan"])
def test_raising_the_replications_keeps_every_finished_block(configure, name):
    def at(replications, finished):
        user = synthesizer(name, replications=replications, block=4, simulations="normal")
        return blocks(configure(**user), name, finished)

    before = at(6, set())
    after = at(13, {block.name for block in before})
    assert after[:2] == before
    assert [r for block in after for r in block.replications][:13] == list(range(13))


def test_the_announcement_counts_only_fits_that_will_be_made(configure):
    own = {"only": ["dpgan"], "simulations": "normal", "epsilons": GRID, "replications": 20}
    study = configure(inference=own)
    work = inference_work(study, set())
    costs = {block.name: block.cost(study.inference.known["normal"]) for block, _ in work}
    assert sum(cost.fits for cost in costs.values()) == 6 * 20 * 5
    said = announce("quick", {"inference": costs}, {work[0][0].name}, cores=2)
    assert "inference: 300 fits" in said
    assert "300 more are done" in said


def test_the_names_of_blocks_are_those_of_earlier_runs(configure):
    names = {block.name for block, _ in inference_work(configure(preset="paper"), set())}
    assert names >= NAMES
