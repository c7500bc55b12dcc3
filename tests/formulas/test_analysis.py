import datetime
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dipstick.formulas.analysis import Analysis, analyses_of, labels, read_analyses
from dipstick.formulas.design import Design


def test_it_loads_no_numerical_library():
    code = "import sys, dipstick.formulas.analysis; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_survives_json_and_can_be_a_key():
    subgroup = {"k": (np.int64(1), 2), "day": {"minimum": datetime.date(2020, 1, 2)}}
    analysis = Analysis("y ~ x", event=np.False_, subgroup=subgroup)
    again = Analysis.of(json.loads(json.dumps(analysis.to_dict())))
    assert {analysis: 1}[again] == 1 and again.event is False
    assert again.label == "y ~ x, where k=1|2 and day≥2020-01-02"
    assert Analysis("y ~ x", subgroup="g = a").subgroup == {"g": "a"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "y"}, "A formula looks like"),
        ({"famly": "cox"}, "Did you mean 'family'"),
        ({"family": "logit"}, "Choose from gaussian, binomial"),
        ({"robust": "no"}, "true or false"),
        ({"quantile": 50}, "between 0 and 1"),
        ({"quantile": 0.5, "family": "poisson"}, "goes with the family quantile"),
        ({"offset": "t", "family": "multinomial"}, "takes no offset"),
        ({"cluster": ["a", "b"]}, "a column's name"),
        ({"subgroup": "age > 65"}, "column=level"),
        ({"subgroup": {"age": {"min": 65}}}, "minimum"),
        ({"subgroup": {"g": []}}, "is empty"),
        ({"subgroup": {"g": None}}, "must be a level"),
        ({"name": 3}, "must be text"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ValueError, match=f"Analysis 2: .*{message}"):
        analyses_of(["y ~ 1", {"formula": "y ~ x"} | options])


def test_labels_tell_analyses_apart():
    median = {"formula": "y ~ x", "quantile": 0.5}
    analyses = analyses_of(["y ~ x", median, "y ~ x", median | {"name": "median"}])
    assert labels(analyses) == ["y ~ x", "y ~ x (quantile=0.5)", "median"]
    with pytest.raises(ValueError, match="2 analyses are named 'a'"):
        analyses_of([median | {"name": "a"}, {"formula": "y ~ 1", "name": "a"}])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- y ~ é\n- {formula: k ~ 1, robust: yes}"),
        ("a.yml", "analyses:\n  - y ~ é\n  - formula: k ~ 1\n    robust: true\nundeclared:"),
        ("a.JSON", '{\t"declared": ["y ~ é"], "further": [{"formula": "k ~ 1", "robust": true}]}'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files(name, text, encoding, tmp_path):
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert read_analyses(tmp_path / name) == [Analysis("y ~ é"), Analysis("k ~ 1", robust=True)]
    assert read_analyses(tmp_path / name, "undeclared") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("", "lists no analyses"),
        ("- [y ~ x", "line 1"),
        ("declard: [y ~ x]", "Did you mean 'declared'"),
        ("- y ~ a: b", "quotation marks"),
        ("- 3", "a formula or a mapping"),
        ("- !!python/name:os.getcwd", "constructor"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(text, message, tmp_path):
    if text is not None:
        (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ValueError, match=f"(?s)a.yaml: .*{message}"):
        read_analyses(tmp_path / "a.yaml")


def test_the_manual_s_file(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    (tmp_path / "a.yaml").write_text(manual.split("```yaml")[1].split("```")[0])
    families = [Design(analysis).family for analysis in read_analyses(tmp_path / "a.yaml")]
    assert families == ["gaussian", "poisson", "cox"]
    assert analyses_of(tmp_path / "a.yaml", "undeclared") == [Analysis("education ~ region")]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("age>=65", {"age": {"minimum": 65}}),
        (" `my x` <= -1.5", {"my x": {"maximum": -1.5}}),
        ("born>=1960-01-01", {"born": {"minimum": "1960-01-01"}}),
        ("income=>=50K", {"income": ">=50K"}),
        ("`a>=b>`=c", {"a>=b>": "c"}),
    ],
)
def test_a_subgroup_as_text(text, meant):
    assert Analysis("y ~ x", subgroup=text).subgroup == meant
