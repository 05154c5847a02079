"""Reading and writing files safely. Nothing here knows of models."""
