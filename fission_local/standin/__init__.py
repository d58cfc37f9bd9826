"""The stand-in: one process that does the work of Fission's components and of a kubelet, as strictly as they do.

Most modules are named after the component that they replace. `__main__` connects them.
"""
