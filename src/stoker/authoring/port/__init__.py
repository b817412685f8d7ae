"""Move recipes to another generation of toolchains."""
