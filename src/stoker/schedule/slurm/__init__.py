"""Run a graph of tasks as Slurm jobs. All state lies in a folder, so that any later process can follow the run."""
