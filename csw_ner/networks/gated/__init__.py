"""The gated network of Trivedi, Rangwani and Singh (2018)."""
