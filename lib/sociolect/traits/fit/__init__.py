"""Training: the plan, the recipes and the solvers."""
