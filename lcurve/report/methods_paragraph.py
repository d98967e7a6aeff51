"""A methods paragraph, made from what the cube records, with its references."""

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import is_done, outcome_of, scheme_of
from lcurve.analysis.families import Identity, identities
from lcurve.analysis.findings import batches
from lcurve.depths import depth_label
from lcurve.models.registry import METHODS
from lcurve.outcomes import kind_of
from lcurve.report.wording import predicted
from lcurve.steps.recipes import STEPS
from lcurve.store.schema import attribute
from lcurve.text import counted, joined

REFERENCES = {
    "Mer et al. 2016": "Mer AS et al. (2016). Study design requirements for RNA sequencing-based "
    "breast cancer diagnostics. Scientific Reports 6:20200. doi:10.1038/srep20200",
    "Anders and Huber 2010": "Anders S, Huber W (2010). Differential expression analysis for "
    "sequence count data. Genome Biology 11:R106. doi:10.1186/gb-2010-11-10-r106",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52:239–281. doi:10.1023/A:1024068626366",
    "Wilson 1927": "Wilson EB (1927). Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22:209–212. "
    "doi:10.1080/01621459.1927.10502953",
    **dict(recipe.reference for recipe in METHODS.values() if recipe.reference),
}


def methods_paragraph(cube: xr.Dataset, *further: str) -> str:
    """The protocol in the past tense. `further` sentences, on forecasts and designs, come last."""
    version = attribute(cube, "versions").get("lcurve", "")
    sentences = [
        f"Learning curves were estimated with lcurve {version}, by subsampling (Mer et al. 2016).",
        _cohort(cube),
        _splits(cube),
        *_gaps(cube),
        *_values(cube),
        *_models(cube),
        "Every step that learns from data, tuning included, saw the training subset only.",
        "Intervals (95%) allow for the overlap between folds through a corrected variance (Nadeau "
        "and Bengio 2003); for proportions, that variance set the effective sample size of a "
        "score interval (Wilson 1927), capped at the number of independent cases tested.",
        *further,
    ]
    return " ".join(sentences).rstrip()


def references(paragraph: str) -> list[str]:
    """The works that a paragraph cites, by first author."""
    return sorted(entry for key, entry in REFERENCES.items() if key in paragraph)


def model_in_words(cube: xr.Dataset, name: str) -> str:
    """A model as a grant would name it, without citations."""
    return _model(cube, identities(cube)[name], is_cited=False)


def covariates_in_words(cube: xr.Dataset) -> str:
    return joined(attribute(cube, "sweep")["data"].get("covariates") or [])


def _cohort(cube: xr.Dataset) -> str:
    cohort, outcome = attribute(cube, "cohort"), outcome_of(cube)
    n_groups = len(set(cube["group"].values))
    groups = f", from {n_groups:,} groups (by {cohort['group']})" if cohort["group"] else ""
    sizes = [f"{name} ({(outcome.y == k).sum():,})" for k, name in enumerate(outcome.classes)]
    return (
        f"The data were {counted(cube.sizes['sample'])} {outcome.describe()}{groups}, and "
        f"{counted(cube.sizes['gene'], 'feature')}. The outcome was {predicted(cube)}"
        + (f": {joined(sizes)}." if sizes else ".")
    )


def _splits(cube: xr.Dataset) -> str:
    split, folds = attribute(cube, "split"), cube.sizes["fold"]
    tested = cube["is_test"].sum("sample").mean().item()
    scheme = scheme_of(cube).methods(split, folds, tested)
    whole = ", keeping each group on one side" if attribute(cube, "cohort")["group"] else ""
    sizes = joined(f"{size:,}" for size in cube["N"].values)
    within = "" if batches(cube) is None else " Samples were compared only within batches."
    return (
        f"Performance was measured with {scheme}{whole}. Within each fold, models were trained on "
        f"nested, stratified subsets of up to {sizes} samples.{within}"
    )


def _gaps(cube: xr.Dataset) -> list[str]:
    done = is_done(cube)
    if done.all():
        return []
    return [f"Means rest on the {int(done.sum()):,} of {done.size:,} planned fits that finished."]


def _values(cube: xr.Dataset) -> list[str]:
    kind = attribute(cube, "cohort")["values"]
    if kind == "scaled":
        return [
            "Values were divided by size factors (the median ratio to the training samples' "
            "geometric mean) and transformed to log2(x + 1)."
        ]
    if kind == "proportions":
        return ["Relative abundances were transformed to log2(parts per million + 1)."]
    if kind != "counts":
        return [
            "Values were transformed to log2(x + 1)."
            if kind == "linear"
            else "Values were used as given."
        ]
    sentences = []
    depths = cube["depth"].values
    if np.isfinite(depths).any():
        thinned = joined(depth_label(depth) for depth in depths[np.isfinite(depths)])
        also = ", and also analysed whole" if np.isinf(depths).any() else ""
        if (draws := min(attribute(cube, "sweep").get("draws", 1), cube.sizes["fold"])) > 1:
            also = f", in {draws} independent draws that the folds took in turn{also}"
        sentences.append(f"Counts were binomially thinned to {thinned} reads per sample{also}.")
    pooled = (
        ", over pools of genes where few were free of zeros,"
        if cube["low_depth_rule"].any()
        else ""
    )
    sentences.append(
        f"Counts were normalised by median-of-ratios size factors (Anders and Huber 2010){pooled} "
        "and transformed to log2(x + 1)."
    )
    return sentences


def _models(cube: xr.Dataset) -> list[str]:
    models = identities(cube).values()
    described = list(dict.fromkeys(_model(cube, model) for model in models))
    sentences = [
        f"The model was {described[0]}."
        if len(described) == 1
        else f"The models were {'; '.join(described[:-1])}; and {described[-1]}."
    ]
    if any(model.get("permute") for model in models):
        sentences.append("Controls were trained on permuted outcomes.")
    if any(model.get("corrupt") for model in models):
        sentences.append("Robustness was tested by corrupting features of the test samples.")
    return sentences


def _model(cube: xr.Dataset, identity: Identity, *, is_cited: bool = True) -> str:
    outcome, method = kind_of(cube.attrs).name, str(identity["method"])
    text = method.partition("#")[0].rpartition(":")[2]
    if method in METHODS:
        recipe = METHODS[method].for_outcome(outcome)
        text = recipe.description if is_cited else recipe.title
    inputs = identity.get("inputs") or ["genes"]
    covariates = "covariates" in inputs and covariates_in_words(cube)
    if "genes" not in inputs:
        return f"{text} on {covariates} alone"

    def step(role: str) -> str:
        name = identity[role]["method"]
        return STEPS[role][name].for_outcome(outcome).title if name in STEPS[role] else name

    if select := identity.get("select"):
        if "genes" in select:
            text += f" on a fixed panel of {counted(select['genes'], 'feature')}"
        elif isinstance(select.get("count"), int):
            text += f" on the top {counted(select['count'], 'feature')} by {step('select')}"
        elif isinstance(select.get("fraction"), int | float):
            text += f" on the top {select['fraction'] * 100:g}% of features by {step('select')}"
        else:
            text += f" on features selected by {step('select')}"
        if isinstance(select.get("prior_cpm"), int | float):
            text += f" (with a prior count of {select['prior_cpm']:g} per million)"
    elif covariates:
        text += " on all features"
    if identity.get("reduce"):
        text += f", after reduction by {step('reduce')}"
    if identity.get("impute"):
        text += f", with gaps filled by {step('impute')}"
    if covariates:
        text += f", together with {covariates}"
    if identity.get("priors") or identity.get("costs"):
        text += ", deciding by set class priors or costs"
    return text
