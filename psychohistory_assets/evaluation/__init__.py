"""Compare the untrained model, its adapters and the trivial forecasters on the same test cases."""
