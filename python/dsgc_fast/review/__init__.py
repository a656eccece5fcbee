"""Checking a fitted model: audits, novelty, suspect labels, suggestions and evaluation."""
