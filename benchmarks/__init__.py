"""Timing benchmarks and long simulations. Real data is read from `NETCONTRAST_DATA`, if set."""
