"""The topics beside their peers: scores, speed, and the page in a browser."""
