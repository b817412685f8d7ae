"""A site's hooks inside a build by stoker's own builders."""
