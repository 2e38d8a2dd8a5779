"""The log, its blobs and its disposable index."""
