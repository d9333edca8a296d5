"""The steps of `fit_scattered` round the core's descent: see cpp/scattered/descent.hpp."""
