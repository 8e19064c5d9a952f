"""What holds of code in normal form when iterations run side by side. Nothing here changes it."""
