"""What a module file may need, found without running it, in every branch, and in code that is not understood."""
