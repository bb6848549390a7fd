"""SDMetrics' figures for two CSV files, as JSON. audit_peers.py runs this in SDMetrics' own environment."""

import json
import sys
import time

import pandas as pd
from sdmetrics.single_column import KSComplement, TVComplement
from sdmetrics.single_table import DisclosureProtection

real, synthetic = map(pd.read_csv, sys.argv[1:3])
known, sensitive, method = sys.argv[3].split(","), sys.argv[4].split(","), sys.argv[5]
numbers = list(real.select_dtypes("number"))
errors = {
    name: 1 - (KSComplement if name in numbers else TVComplement).compute(real[name], synthetic[name]) for name in real
}
start = time.process_time()
continuous = [name for name in known + sensitive if name in numbers]
found = DisclosureProtection.compute_breakdown(real, synthetic, known, sensitive, method, continuous)
print(json.dumps({"errors": errors, **found, "seconds": time.process_time() - start}))
