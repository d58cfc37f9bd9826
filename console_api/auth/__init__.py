"""Sign-in: finds out who sent a request, which workspace it is for, and whether they may send it."""
