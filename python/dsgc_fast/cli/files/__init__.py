"""The files that only the commands read and write."""
