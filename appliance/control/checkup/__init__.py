"""The checks behind `tipring doctor` and the console's `doctor`."""
