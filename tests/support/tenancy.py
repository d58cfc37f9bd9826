def onboard(cluster, namespace):
    cluster.patch("Namespace", None, namespace, {"metadata": {"labels": {"fission.io/enabled": "true"}}})
