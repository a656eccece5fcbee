"""Fitted models as the plain trees that saved files hold, and back, with every part checked."""
