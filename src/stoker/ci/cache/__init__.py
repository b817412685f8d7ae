"""Jobs that passed, with the files that they left. They share the binary cache's places, archives and signatures."""
