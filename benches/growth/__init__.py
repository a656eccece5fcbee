"""The cost of every command and public call, and how it grows with each size of the input."""
