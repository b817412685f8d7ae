"""The formats that sources come in, and how their entries are written safely."""
