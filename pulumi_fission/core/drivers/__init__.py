"""What each kind does to the cluster. Loaded only when there is something to do."""
