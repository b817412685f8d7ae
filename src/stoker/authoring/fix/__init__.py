"""Mend a recipe that fails: propose edits, try them, and keep those that bring the build further."""
