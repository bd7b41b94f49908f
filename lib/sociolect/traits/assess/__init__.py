"""How far a model can be trusted: groups, folds, metrics and calibration."""
