"""A Fission cluster that runs on one machine without Docker, for development and tests.

etcd, the API server and the controller manager are the real programs. `standin` takes the place of Fission and of the
kubelet, and `runtimes` of Fission's environment images. Nothing here imports `pulumi_fission`, so that a mistake in the
client cannot be repeated by the cluster that checks it.
"""
