"""Turn a source archive into a build, on a host."""
