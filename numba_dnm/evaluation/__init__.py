"""Fitting on some rows and scoring on others, here or on a cluster."""
