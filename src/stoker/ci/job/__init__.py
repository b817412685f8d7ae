"""One job in its worker: restore it, or run it and store what it made."""
