"""Share out the tests of a job among its shards, and see that together they ran them all."""
