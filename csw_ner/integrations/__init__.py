"""A tagger inside other systems: Spark, spaCy and a web server. Each module imports its own library."""
