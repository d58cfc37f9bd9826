"""The drivers, which create, read, update and delete each kind in the cluster.

They are imported only when there is something to do.
"""
