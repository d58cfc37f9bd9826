"""One process that does what the components of Fission and a kubelet do, as strictly as they do."""
