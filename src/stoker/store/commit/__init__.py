"""Change the prefix safely: locks, transactions, and recovery after a kill."""
