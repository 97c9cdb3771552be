"""The stacked sparse autoencoder and its optimisers."""
