"""The core: from a block of strain to an account of each scene in it."""
