"""Chooses the steps for a model, on a CPU or a GPU, and judges whether they pay."""
