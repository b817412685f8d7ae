"""Run a graph of tasks, on this machine or on Slurm."""
