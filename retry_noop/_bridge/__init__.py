"""Both ends of the pipe: the relay that DSH loads, and the worker behind it."""
