"""`fit`: the paper's model, thresholds and rates, round the core's tree."""
