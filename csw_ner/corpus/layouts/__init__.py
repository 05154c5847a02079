"""A small reader for each layout of corpus. Each gives a `CorpusFile`, and leaves `Remarks` on what it set aside."""
