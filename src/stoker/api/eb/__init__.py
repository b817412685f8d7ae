"""Where `stoker eb` has EasyBuild's habits rather than stoker's."""
