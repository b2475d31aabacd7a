"""Both ends of the pipe: the ES modules that DSH loads, and the worker behind them."""
