"""Write survey_1.csv to survey_5.csv: made-up copies of a health survey with follow-up."""

import numpy as np
import pandas as pd

ROWS, CLUSTERS = 3000, 30

for number in range(1, 6):
    rng = np.random.default_rng(number)
    cluster = np.arange(ROWS) % CLUSTERS
    age = rng.integers(40, 85, ROWS)
    smoking = rng.choice(["never", "former", "current"], ROWS, p=[0.5, 0.3, 0.2])
    log_hazard = 0.07 * (age - 60) + 0.3 * (smoking == "former") + 0.7 * (smoking == "current")
    life = rng.exponential(40 * np.exp(-log_hazard))
    area = rng.normal(0, 3, CLUSTERS)[cluster]
    pd.DataFrame(
        {
            "stratum": cluster // 2,
            "psu": cluster % 2,
            "weight": rng.integers(500, 5000, ROWS),
            "age": age,
            "smoking": smoking,
            "systolic": rng.normal(95 + 0.5 * age + area, 15).round(),
            "years": np.ceil(100 * life.clip(max=10)) / 100,
            "died": (life < 10).astype(int),
        }
    ).to_csv(f"survey_{number}.csv", index=False)
