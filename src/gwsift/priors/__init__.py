"""The components that can explain a transient, one to a module."""
