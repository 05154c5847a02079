"""From the members' outputs to entities. Each decoder is one module, with its keys, its fitting and its decoding."""
