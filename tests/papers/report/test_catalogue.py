import subprocess
import sys
from importlib import import_module

from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import catalogue, labels
from dipstick.papers.report.catalogue import PLACES
from dipstick.runs.methods import METHODS


def test_every_item_has_its_own_files_a_place_and_a_function(configure):
    config = configure(preset="paper").model_dump(mode="json")
    variants = ["default", *config["inference"]["variants"]]
    arms = {(name, "mine", variant) for name in SIMULATIONS for variant in variants}
    items = [
        *catalogue.inference(arms, config),
        *catalogue.disparity(config),
        catalogue.EQUIVALENCE,
    ]
    assert len({item.stem for item in items}) == len(items)
    assert {item.place for item in items} <= set(PLACES)
    for item in items:
        assert callable(getattr(import_module(item.module), item.draw.partition(":")[2]))


def test_the_catalogue_needs_only_the_standard_library():
    code = "import sys, dipstick.papers.report.catalogue; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "markupsafe"} & set(loaded)


def test_users_synthesizers_are_told_apart_from_ours_and_from_each_other():
    looks = labels.looks([*labels.LOOKS, "mine", "yours"])
    assert list(looks)[-2:] == ["mine", "yours"]
    colours = [look.colour for look in looks.values()]
    assert [colours.count(colour) for colour in colours[-2:]] == [1, 1]
    assert len({looks[name].colour for name in METHODS}) == len(METHODS)
