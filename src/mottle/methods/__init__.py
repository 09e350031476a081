"""The published method and the default one."""
