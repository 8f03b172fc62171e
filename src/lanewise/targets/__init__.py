"""Back ends. Each turns a kernel's IR into an `Executable`."""
