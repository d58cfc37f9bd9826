"""The default quota holds a tenant who uses it as intended."""

from kubernetes.utils import parse_quantity

from tests.console.samples import HANDLERS, create, ok, serves
from tests.support import eventually

# Python's and Go's are built, with nothing to download.
DEPS = {"python": "--no-index\n", "nodejs": None, "go": None}


def test_three_languages_and_ten_warm_functions_fit(cluster, user):
    languages = [*DEPS, *["python"] * 7]
    urls = [
        create(user, f"f{number}", HANDLERS[language], language=language, deps=DEPS[language] if number < 3 else None)[
            "url"
        ]
        for number, language in enumerate(languages)
    ]
    builders = sum(bool(environment["builder_image"]) for environment in ok(user.get("/environments")))

    def running():
        for url in urls:
            serves(user, url, "VERSION -")
        pods = [pod for pod in cluster.list("pod", user.namespace) if pod["status"]["phase"] == "Running"]
        assert len([pod for pod in pods if "functionName" in pod["metadata"]["labels"]]) == len(languages)
        assert len(pods) == len(languages) + len(DEPS) + builders
        return pods

    pods = eventually(running)
    assert builders == 2
    # And room for the third language's builder.
    pods.append(next(pod for pod in pods if any(c["name"] == "builder" for c in pod["spec"]["containers"])))
    containers = [container for pod in pods for container in pod["spec"]["containers"]]
    assert sum(container["name"] == "fetcher" for container in containers) == len(containers) / 2
    (quota,) = cluster.list("resourcequota", user.namespace)
    for kind in ("requests", "limits"):
        for resource in ("cpu", "memory"):
            used = sum(parse_quantity(container["resources"][kind][resource]) for container in containers)
            assert used <= parse_quantity(quota["spec"]["hard"][f"{kind}.{resource}"])
