"""Entity scores, their significance, and tables of them."""
