"""Model files into surfaces, in one pose."""
