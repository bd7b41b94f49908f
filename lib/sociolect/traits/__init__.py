"""Feature counts to traits: SVD, ensembles, calibration."""
