"""Trained models: our model file, exports, and the models of other tools."""
