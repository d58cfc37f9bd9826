"""Time, queue and watch triggers."""
