"""The neural networks. Only fitting needs torch; serving does not."""
