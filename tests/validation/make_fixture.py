"""Writes from_sksurv.json. It needs scikit-survival: python tests/validation/make_fixture.py"""

import json
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    import sksurv
    from sksurv.metrics import brier_score, cumulative_dynamic_auc
    from sksurv.util import Surv

    # Without ties in time, where scikit-survival's weights differ from Graf's and R's.
    random, horizon, baseline = np.random.default_rng(1), 1.0, 0.6
    risk = random.normal(size=80).round(1)
    death, end = random.exponential(1.5 / np.exp(risk)), random.uniform(0, 4, 80)
    time, event = np.minimum(death, end).round(6), death <= end
    y = Surv.from_arrays(event, time)
    free = np.exp(-baseline * np.exp(risk))
    numbers = {
        "version": sksurv.__version__,
        "time": time.tolist(),
        "event": event.tolist(),
        "risk": risk.tolist(),
        "horizon": horizon,
        "baseline": baseline,
        "auc": float(cumulative_dynamic_auc(y, y, risk, [horizon])[0][0]),
        "brier": float(brier_score(y, y, free[:, None], [horizon])[1][0]),
    }
    Path(__file__).with_name("from_sksurv.json").write_text(json.dumps(numbers) + "\n")
