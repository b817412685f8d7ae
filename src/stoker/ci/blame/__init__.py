"""Experiments on other commits, in work trees of their own: whose fault a failed test is."""
