"""What stoker remembers of a checkout, in `.stoker` beside the pipeline file."""
