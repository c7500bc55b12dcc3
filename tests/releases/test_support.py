from types import SimpleNamespace

import pytest

from dipstick.formulas.analysis import Analysis
from dipstick.releases.manifest import Declaration, Details, Guarantee, Keeps
from dipstick.releases.support import as_declared, judge

LEVELS = {"g": ["a", "b", "c"], "h": ["no", "yes"], "ill": [False, True], "dose": [1, 2, 5]}
GENERAL = Keeps(groups=[], general=["y", "x", "z", "k", *LEVELS])
GUARANTEE = Guarantee(epsilon=1, delta=1e-6, statement="", noise="OpenDP", row_count="noised")
PLAIN = {"for_publication": True, "guarantee": GUARANTEE, "method": "", "copies": 2, "rule": "tp"}
PLAIN |= {"analyses": [], "bounds": {}, "may_fall_outside_bounds": []}


def manifest_of(*declared, keeps=GENERAL, mostly_noise=False, **findings):
    entries = [Declaration(analysis=Analysis.of(a).to_dict(), **findings) for a in declared]
    details = Details(**PLAIN, declared=entries, keeps=keeps, mostly_noise=mostly_noise)
    return SimpleNamespace(details=details, levels=LEVELS)


def support(asked, *declared, **options):
    return judge(Analysis.of(asked), manifest_of(*declared, **options), {"gappy"}.isdisjoint)


def of(formula, **options):
    return {"formula": formula, **options}


@pytest.mark.parametrize(
    ("declared", "asked"),
    [
        ("log(y) ~ x + g + I(x**2)", "np.log( y )~I(x ** 2)+`g`+x"),
        ("y ~ x * g", "y ~ g:x + C(g) + x"),
        ("y ~ g * h", "`y` ~ C(`h`):C(`g`)"),
        ("y ~ x + g", "y ~ 0 + g + x"),
        ("y ~ x * g", "y ~ g / x"),
        ("y ~ x * g", "scale(y) ~ I((x - x.mean()) / 10) * g"),
        ("y ~ I(x - '2021-03-01')", "y ~ x"),
        ("y ~ x * z", "y ~ x + z + I(z * x)"),
        ("y ~ x + I(x**2)", "y ~ poly(x, 2)"),
        ("y ~ x + I(x * x)", "y ~ center(x) + I((x - 50)**2 / 100)"),
        ("log(y) ~ log(x)", "log10(y) ~ log2(x)"),
        ("y ~ I(x + z)", "y ~ I(x+z)"),
        ("h ~ x * ill", of("I(h == 'yes') ~ x * I(ill == 1)", family="binomial")),
        (of("g ~ x", event="b"), of("g ~ x", event="b", family="binomial")),
        ("y ~ x + g", of("y ~ x + C(g, Treatment('b'))", robust=True, name="mine")),
        ("ill ~ x + z", of("ill ~ z + x", family="binomial", event=0, exponentiate=True)),
        (of("y ~ 1", subgroup={"ill": True}), of("y ~ 1", subgroup="ill=true")),
        (of("y ~ 1", subgroup={"dose": [1, 2]}), of("y ~ 1", subgroup={"dose": ["2", 1.0]})),
        (of("h ~ g", weights="k"), of("C(`h`) ~ C(`g`)", family="multinomial", weights="k")),
        (of("y ~ x", family="quantile"), of("y ~ x", family="quantile", quantile=0.5)),
        (of("Surv(y, ill) ~ x + g", family="cox"), of("Surv(y,ill) ~ g + x", family="cox")),
    ],
)
def test_another_spelling_of_a_declared_model_is_declared(declared, asked):
    found = support(asked, "z ~ 1", declared)
    assert (found.kind, found.warnings) == ("declared", [])


@pytest.mark.parametrize(
    ("declared", "asked", "kind"),
    [
        ("y ~ x + g", "y ~ x", "general"),
        ("y ~ x", "y ~ 0 + x", "general"),
        ("y ~ x", "x ~ y", "general"),
        ("y ~ dose", "y ~ C(dose)", "general"),
        ("ill ~ x", of("ill ~ x", family="gaussian"), "general"),
        ("y ~ x", of("C(g) ~ C(h)", family="multinomial"), "general"),
        ("y ~ x", of("y ~ 1", weights="k"), "general"),
        ("y ~ x", of("g ~ x", family="multinomial"), "unsupported"),
        ("y ~ x * g", "y ~ x:g", "general"),
        ("log(y) ~ x + g * h", "log(y) ~ C(g):C(h)", "general"),
        ("y ~ x", "I(y - z) ~ I(x + k) + I(g == 'b')", "general"),
        ("y ~ I(x + z)", "y ~ x + z", "general"),
        ("y ~ I((x - 50)**2)", "y ~ x + I(x**2)", "unsupported"),
        ("y ~ I(x**2)", "y ~ I((x - 50)**2)", "unsupported"),
        ("y ~ g", of("y ~ 1", subgroup="g=a"), "general"),
        ("ill ~ x * g", of("ill ~ x", family="binomial", subgroup="g=a"), "general"),
        ("y ~ x + g", of("y ~ x", subgroup="g=a"), "unsupported"),
        ("y ~ dose", of("y ~ 1", subgroup={"dose": {"minimum": 2}}), "unsupported"),
        ("y ~ gappy + g * h", "y ~ g * h", "unsupported"),
        ("y ~ log(x) + g * h", "y ~ g * h", "unsupported"),
        ("ill ~ x + g * h", "ill ~ g * h", "unsupported"),
        ("y ~ x:g", "y ~ x * g", "unsupported"),
        ("y ~ log(x)", "y ~ log(x + 1)", "unsupported"),
        ("y ~ x", "y ~ I(x > 3)", "unsupported"),
        ("y ~ x", "I(y * z) ~ x", "unsupported"),
        ("ill ~ x * g + z", of("ill ~ x * g", family="gaussian"), "unsupported"),
        ("Surv(y, ill) ~ x + g", "Surv(y, ill) ~ x", "unsupported"),
        ("y ~ k", "y ~ C(k)", "unsupported"),
        ("y ~ log(x)", "y ~ log(z)", "unsupported"),
        ("y ~ I(x / z)", "y ~ I(z / x)", "unsupported"),
        ("y ~ x", "y ~ unmeasured", "unsupported"),
        ("k ~ x", of("k ~ x", family="poisson"), "unsupported"),
        ("y ~ x", of("y ~ x", weights="k"), "unsupported"),
        ("y ~ x", of("y ~ x", offset="z"), "unsupported"),
        ("y ~ x", of("y ~ x", cluster="g"), "unsupported"),
        (of("y ~ x", subgroup="g=a"), of("y ~ x", subgroup="g=b"), "unsupported"),
        (of("y ~ x", quantile=0.9), of("y ~ x", quantile=0.1), "unsupported"),
    ],
)
def test_any_other_model_is_general_or_gets_a_warning(declared, asked, kind):
    found = support(asked, declared)
    assert (found.kind, len(found.warnings)) == (kind, kind == "unsupported")


@pytest.mark.parametrize(
    ("declared", "asked", "family", "warns"),
    [
        ("ill ~ x + g", "ill ~ g + x", "binomial", False),
        ("h ~ g", "h ~ C(g)", "binomial", False),
        (of("g ~ x", event="b"), of("g ~ x", event="b"), "binomial", False),
        (of("ill ~ g", family="gaussian"), "ill ~ g", "gaussian", False),
        ("ill ~ x", of("ill ~ x", family="gaussian"), "gaussian", False),
        ("ill ~ x", "ill ~ x + z", None, True),
        ("y ~ x", "ill ~ x", None, False),
    ],
)
def test_a_bare_formula_means_what_was_declared(declared, asked, family, warns):
    analysis, warnings = as_declared(Analysis.of(asked), manifest_of(declared))
    assert (analysis.family, bool(warnings)) == (family, warns)


def test_the_analyst_hears_what_the_release_found():
    found = support("y ~ x", "y ~ x", mostly_noise=True, tail_terms=["x"])
    assert found.kind == "declared"
    assert "mostly noise" in found.warnings[0] and "'x' lean on" in found.warnings[1]
    found = support("y ~ log(x)", "y ~ log(x)", obstacle="it could not be fitted")
    assert found.kind == "unsupported" and "could not be fitted" in found.warnings[0]


PAIRS = Keeps(groups=[["y", "a"], ["y", "b"], ["a", "b"], ["y", "c"], ["d"]], rounded=["c"])
JOINT = Keeps(groups=[["y", "x", "z", "a"]], linear_only=["y", "x", "z"])


@pytest.mark.parametrize(
    ("keeps", "formula", "family", "expected"),
    [
        (PAIRS, "y ~ a + b", "binomial", None),
        (PAIRS, "c ~ y", "gaussian", None),
        (PAIRS, "d ~ 1", "gaussian", None),
        (PAIRS, "y ~ d", "gaussian", "between 'd' and 'y'"),
        (PAIRS, "y ~ a * b", "gaussian", "between 'a' and 'b' and 'y'"),
        (PAIRS, "a ~ y + C(d)", "gaussian", "between 'a' and 'd'; 'd' and 'y'"),
        (PAIRS, "y ~ c", "gaussian", "rounded 'c'"),
        (JOINT, "y ~ scale(x) * a + z", "gaussian", None),
        (JOINT, "I(y / 10) ~ I(x - 50) + z", "gaussian", None),
        (JOINT, "y ~ scale(log(x))", "gaussian", "covariances of 'x'"),
        (JOINT, "y ~ x * z", "gaussian", "covariances of 'x', 'z'"),
        (JOINT, "y ~ x + I(x**2)", "gaussian", "covariances of 'x'"),
        (JOINT, "a ~ x", "binomial", "covariances of 'x'"),
    ],
)
def test_cautions_name_what_was_not_kept(keeps, formula, family, expected):
    found = support(of(formula, family=family), formula, keeps=keeps)
    cautions = found.warnings
    assert (found.kind == "unsupported") == bool(expected)
    assert [expected in caution for caution in cautions] == ([True] if expected else [])


def test_moments_cannot_keep_weights():
    (caution,) = support(of("y ~ 1", weights="z"), keeps=JOINT).warnings
    assert "covariances of 'z'" in caution
