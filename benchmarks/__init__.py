"""Speed, as ratios to peers measured in the same run. `scripts/benchmark` runs them."""
