"""Linear-chain CRFs outside any network: decoding in numpy, and training with crfsuite."""
