"""Files on disk: reading text, writing atomically, manifests, the cache and downloads."""
