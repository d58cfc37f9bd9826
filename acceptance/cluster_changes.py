"""Sets the cluster up for an acceptance run, and undoes each change afterwards."""

import json
import subprocess
from contextlib import ExitStack

import yaml

from acceptance.target import FISSION_KINDS, eventually
from console_api import rbac
from console_api.tenants.baseline import ROLE_BINDING
from console_api.tenants.field_owners import release_list
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.errors import NotFound, NotInstalled

NAMESPACES_VARIABLE = "FISSION_RESOURCE_NAMESPACES"
_CONSOLE_NAME = "fission-console"
_POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"


class ClusterChanges(ExitStack):
    """Makes the changes that a run needs, and undoes them on exit. One failed undo does not stop the others."""

    def __init__(self, target, name, tenants):
        super().__init__()
        self._target, self._cluster, self._run = target, target.cluster, target.run
        self.name, self._tenants = name, tenants
        self._account = rbac.service_account_subject(name, _CONSOLE_NAME)

    def install_console_role(self, tenancy):
        """The role that the console ships, under this run's name, and confined to this run's tenants."""
        confinable = self._has_admission_policies()
        assert confinable or not self._target.list(apis.NAMESPACE, None, "managed-by=fission-console"), (
            "This cluster has a console's tenants, and no admission policies (Kubernetes 1.30) with which to keep "
            "the suite's console away from them. Use another cluster."
        )
        self._create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}})
        installation = self._target.fission.installation
        shipped = rbac.manifests(
            namespace=self.name,
            system_namespace=self._target.system,
            tenancy=tenancy,
            admission_policy=confinable,
            internal_auth_secret=self._run(installation.master_secret_name()),
            router_auth_secret=self._run(installation.login_secret_name()),
        )
        for item in shipped:
            self._create(self._rename_for_run(item))
        # Before the roles go, since Fission needs them to let go of what is in the namespaces.
        self.callback(self._remove_tenants)
        if confinable:
            eventually(self._is_confined)

    def write_kubeconfig(self, path):
        """Credentials of the console's ServiceAccount, for the same server as ours."""
        request = {"spec": {"expirationSeconds": 4 * 3600}}
        url = apis.SERVICE_ACCOUNT.path(self.name, _CONSOLE_NAME, "token")
        token = self._run(self._cluster.request("POST", url, body=request))["status"]["token"]
        server = yaml.safe_load(_kubectl("config", "view", "--minify", "--flatten"))["clusters"][0]["cluster"]
        document = {
            "current-context": self.name,
            "clusters": [{"name": self.name, "cluster": server}],
            "users": [{"name": self.name, "user": {"token": token}}],
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": self.name}}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(document))
        return path

    def keep_tenants(self):
        """A console that is installed in the cluster would bind the tenants to itself instead."""
        patch = {"metadata": {"annotations": {"fission-console/keep": "true"}}, "subjects": [self._account]}
        for namespace in self._tenants:
            self._run(self._cluster.patch(ROLE_BINDING, namespace, rbac.tenant_role("tenant"), patch))

    def _rename_for_run(self, item):
        if item["kind"] == "ServiceAccount" or item["metadata"]["name"] != _CONSOLE_NAME:
            return item
        item["metadata"]["name"] = self.name
        if "roleRef" in item:
            item["roleRef"]["name"] = self.name
        elif item["kind"] == "ValidatingAdmissionPolicyBinding":
            item["spec"]["policyName"] = self.name
        elif item["kind"] == "ValidatingAdmissionPolicy":
            rule, ours = item["spec"]["validations"][0], f"^({'|'.join(self._tenants)})$"
            rule["expression"] = rule["expression"].replace(rbac.TENANT_NAMESPACE_PATTERN, ours)
        return item

    def _create(self, item):
        """What is there already, as the tenant roles of an installed console are, is used and left as it is."""
        namespace, name = item["metadata"].get("namespace"), item["metadata"]["name"]
        plural = f"{item['kind'].lower()}s".replace("policys", "policies")
        api = apis.Api(item["apiVersion"], plural, item["kind"], namespaced=bool(namespace))
        if not self._target.find(api, namespace, name):
            self.callback(self._delete, api, namespace, name)
            self._run(self._cluster.create(api, item))

    def _delete(self, api, namespace, name):
        self._run(self._cluster.delete(api, namespace, name))
        eventually(lambda: not self._target.find(api, namespace, name))

    def _has_admission_policies(self):
        try:
            self._run(self._cluster.request("GET", _POLICIES))
        except (NotFound, NotInstalled):
            return False
        return True

    def _is_confined(self):
        """A new policy takes a moment to count."""
        user = f"--as=system:serviceaccount:{self.name}:{_CONSOLE_NAME}"
        output = _kubectl("create", "namespace", f"fission-test-{'0' * 16}", "--dry-run=server", user, check=False)
        return self.name in output and "denied request" in output

    def _remove_tenants(self):
        made = [name for name in self._tenants if self._target.find(apis.NAMESPACE, None, name)]
        with ExitStack() as steps:  # in reverse
            for namespace in made:
                steps.callback(eventually, lambda name=namespace: self._is_gone(name))
            for namespace in made:
                steps.callback(lambda name=namespace: self._run(self._cluster.delete(apis.NAMESPACE, None, name)))
            # In every mode, since the storage service lists tenants while its pruner is on.
            steps.callback(self._unwatch_or_stop_cleanup, steps)
            for namespace in made:
                steps.callback(self._empty_namespace, namespace)

    def _empty_namespace(self, namespace):
        """While Fission still watches the namespace, so that it takes its finalizers off."""
        self._run(self._cluster.patch(apis.NAMESPACE, None, namespace, {"metadata": {"labels": {"managed-by": None}}}))
        packages = self._target.list(apis.PACKAGE, namespace)
        for api in FISSION_KINDS:
            self._run(self._cluster.request("DELETE", api.path(namespace)))
        eventually(lambda: not any(self._target.list(api, namespace) for api in FISSION_KINDS))
        archives = self._target.fission.archives
        for package in packages:
            for slot in ("source", "deployment"):
                self._run(archives.delete(package["spec"].get(slot) or {}, namespace))
        for key in self._run(archives.service.own_keys(namespace)):
            self._run(archives.service.delete(key, namespace))

    def _unwatch_or_stop_cleanup(self, later_steps):
        """Fission cannot start while it lists a namespace in which it has no rights, so until then all stays."""
        try:
            self._unwatch_tenants()
        except BaseException as error:
            later_steps.pop_all()
            self.pop_all()
            error.add_note(
                f"Take {' and '.join(self._tenants)} off {NAMESPACES_VARIABLE}, then clean up as docs/testing.md says."
            )
            raise

    def _unwatch_tenants(self):
        def remove_tenants(deployment):
            for container in deployment["spec"]["template"]["spec"]["containers"]:
                for variable in container.get("env", []):
                    if variable["name"] == NAMESPACES_VARIABLE and "value" in variable:
                        kept = (name for name in variable["value"].split(",") if name not in self._tenants)
                        variable["value"] = ",".join(kept)

        system = self._target.system
        for deployment in self._target.list(apis.DEPLOYMENT, system):
            name = deployment["metadata"]["name"]
            changed = self._run(self._cluster.mutate(apis.DEPLOYMENT, system, name, remove_tenants, current=deployment))
            if changed != deployment:
                self._run(release_list(self._cluster, changed))

    def _is_gone(self, namespace):
        if self._target.find(apis.NAMESPACE, None, namespace):
            # Fission's pods sleep through their whole grace period, which is six minutes by default.
            for pod in self._target.list(apis.POD, namespace):
                self._run(self._cluster.delete(apis.POD, namespace, pod["metadata"]["name"], grace_seconds=1))
            return False
        try:
            self._run(self._cluster.delete(apis.FISSION_TENANT, None, namespace))
            return not self._target.find(apis.FISSION_TENANT, None, namespace)
        except NotInstalled:
            return True


def _kubectl(*arguments, check=True):
    done = subprocess.run(["kubectl", *arguments], capture_output=True, text=True, timeout=120)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout if check else done.stderr
