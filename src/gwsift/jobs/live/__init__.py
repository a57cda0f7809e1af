"""Cleaning strain as it arrives."""
