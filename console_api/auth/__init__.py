"""Sign-in: from a token to an identity."""
