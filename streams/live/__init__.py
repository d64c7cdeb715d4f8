"""Gaze over LSL in, predictions over ZeroMQ out."""
