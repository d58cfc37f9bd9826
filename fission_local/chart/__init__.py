async def install(kube, folder, config):
    from fission_local.kube import manifest

    await kube.ensure(manifest("Namespace", None, "fission"))
