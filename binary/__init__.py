"""Vendors' binaries."""
