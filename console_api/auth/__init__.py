"""Sign-in: finds out which tenant a request's token belongs to."""
