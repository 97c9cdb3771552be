"""Reading and writing recordings and manifests."""
