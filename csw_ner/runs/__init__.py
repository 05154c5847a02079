"""What searches and benchmarks share: a pool of workers, and a log that they resume from."""
