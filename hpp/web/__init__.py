"""The dashboard and its JSON API. They only read, and everything they show comes from `hpp.app`."""
