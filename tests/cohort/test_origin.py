"""A cube says whether its evidence is a pilot, a public cohort or a simulation."""

import xarray as xr

import lcurve
from lcurve.analysis.cube_access import Origin, origin_of
from lcurve.cohort.zarr_store import write_cohort
from lcurve.sweep.plan import make_plan


def planned(matrix, **keys):
    data = {"matrix": matrix, "label": "label", "group": False, **keys}
    sweep = lcurve.Sweep(N=[10], data=data, models={"lda": {"method": "lda"}})
    return xr.Dataset(attrs=make_plan(sweep).attributes())


def test_a_simulation_is_known_through_two_stores(tmp_path):
    write_cohort(lcurve.simulate(n_samples=30, n_genes=20), tmp_path / "first.zarr")
    lcurve.ingest(tmp_path / "first.zarr", output=tmp_path / "second.zarr")
    origin = origin_of(planned(tmp_path / "second.zarr"))
    assert origin == Origin(source=None, is_simulated=True, outcome_name=None)
    assert not origin.is_pilot


def test_the_source_and_the_outcomes_name_reach_the_cube_and_change_no_result(tmp_path):
    cohort = lcurve.simulate(n_samples=30, n_genes=20)
    counts, sheet = cohort["expression"].to_pandas(), cohort["label"].to_series()
    pilot = planned(counts, samples=sheet)
    public = planned(counts, samples=sheet, source="TCGA-BRCA", outcome_name="early relapse")
    assert origin_of(pilot).is_pilot
    assert origin_of(public) == Origin("TCGA-BRCA", False, "early relapse")
    assert public.attrs["fingerprint"] == pilot.attrs["fingerprint"]

    lcurve.ingest(counts, samples=sheet, source="TCGA-BRCA", output=tmp_path / "public.zarr")
    assert origin_of(planned(tmp_path / "public.zarr")).source == "TCGA-BRCA"
