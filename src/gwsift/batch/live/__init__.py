"""Following folders of frames as the observatories deliver them."""
