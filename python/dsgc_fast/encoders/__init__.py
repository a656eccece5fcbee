"""Pretrained sentence encoders: finding one, running it, and keeping its vectors on disk."""
