{{/* `make format` writes this file from console_api/rbac.py, so change that. */}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
  namespace: '{{.Release.Namespace}}'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
rules:
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get, list, watch, create, patch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, create, update]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [get, bind]
  resourceNames: [fission-console-tenant, fission-console-executor, fission-console-buildermgr, fission-console-router, fission-console-kubewatcher, fission-console-timer, fission-console-fetcher, fission-console-builder, fission-console-observer]
- apiGroups: [fission.io]
  resources: [functions, httptriggers]
  verbs: [list, watch]
- apiGroups: [fission.io]
  resources: [timetriggers, kuberneteswatchtriggers]
  verbs: [list, watch]
- apiGroups: [fission.io]
  resources: [fissiontenants]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-console}
subjects:
- {kind: ServiceAccount, name: fission-console, namespace: '{{.Release.Namespace}}'}
{{- if eq .Values.tenancy "static" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
  namespace: '{{.Values.fissionNamespace}}'
rules:
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, patch]
- apiGroups: ['']
  resources: [services, pods]
  verbs: [get, list]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get]
  resourceNames: ['{{.Values.internalAuthSecret}}', '{{.Values.routerAuthSecret}}']
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get]
  resourceNames: [feature-config]
- apiGroups: ['']
  resources: [pods/portforward]
  verbs: [get, create]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, referencegrants]
  verbs: [list]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
  namespace: '{{.Values.fissionNamespace}}'
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-console}
subjects:
- {kind: ServiceAccount, name: fission-console, namespace: '{{.Release.Namespace}}'}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-console-self
  labels: {managed-by: fission-console}
  namespace: '{{.Release.Namespace}}'
rules:
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-console-self
  labels: {managed-by: fission-console}
  namespace: '{{.Release.Namespace}}'
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-console-self}
subjects:
- {kind: ServiceAccount, name: fission-console, namespace: '{{.Release.Namespace}}'}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-tenant
  labels: {managed-by: fission-console}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, httptriggers, timetriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [kuberneteswatchtriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [messagequeuetriggers, canaryconfigs]
  verbs: [get, list, delete]
- apiGroups: [fission.io]
  resources: [packages/status]
  verbs: [get, update, patch]
- apiGroups: ['']
  resources: [secrets, configmaps]
  verbs: [get, list, create, update, patch, delete]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [get, create]
- apiGroups: ['']
  resources: [resourcequotas, limitranges]
  verbs: [get, create, update]
- apiGroups: ['']
  resources: [resourcequotas/status]
  verbs: [patch]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, delete]
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, create, update, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-executor
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [functions/status]
  verbs: [get, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: [fission.io]
  resources: [functionversions, functionaliases]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [pods, services, replicationcontrollers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [get]
- apiGroups: [authorization.k8s.io]
  resources: [localsubjectaccessreviews]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments, deployments/scale, replicasets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-buildermgr
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [functions/status, packages/status, functionaliases/status]
  verbs: [get, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: [fission.io]
  resources: [functionversions]
  verbs: [get, list, watch, create, delete]
- apiGroups: [fission.io]
  resources: [functionaliases]
  verbs: [get, list, watch, update]
- apiGroups: ['']
  resources: [pods, services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-router
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, httptriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [httptriggers/status]
  verbs: [get, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: [fission.io]
  resources: [functionversions, functionaliases]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [services]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-kubewatcher
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, kuberneteswatchtriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [kuberneteswatchtriggers/status]
  verbs: [get, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: ['']
  resources: [pods, services, replicationcontrollers]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-timer
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, timetriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fission.io]
  resources: [timetriggers/status]
  verbs: [get, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-fetcher
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [packages]
  verbs: [get]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get]
- apiGroups: ['']
  resources: [serviceaccounts, pods]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-builder
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: [packages]
  verbs: [get]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-observer
  labels: {managed-by: fission-console}
  annotations: {helm.sh/resource-policy: keep}
rules:
- apiGroups: [fission.io]
  resources: ['*']
  verbs: [get, list, watch]
{{- if eq .Values.tenancy "dynamic" "cluster" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
  namespace: '{{.Values.fissionNamespace}}'
rules:
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list]
- apiGroups: ['']
  resources: [services, pods]
  verbs: [get, list]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get]
  resourceNames: ['{{.Values.internalAuthSecret}}', '{{.Values.routerAuthSecret}}']
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get]
  resourceNames: [feature-config]
- apiGroups: ['']
  resources: [pods/portforward]
  verbs: [get, create]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, referencegrants]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [patch]
  resourceNames: [storagesvc]
{{- end }}
{{- if .Values.admissionPolicy }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [namespaces]
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [rolebindings]
  matchConditions:
  - {name: console, expression: 'request.userInfo.username == ''system:serviceaccount:{{.Release.Namespace}}:fission-console'''}
  validations:
  - {expression: '(request.resource.resource == ''namespaces'' ? object.metadata.name : request.namespace).matches(''^fission-(test-)?[0-9a-f]{16}$'')', message: the console writes only to its tenants' namespaces, reason: Forbidden}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console
  labels: {managed-by: fission-console}
spec:
  policyName: fission-console
  validationActions: [Deny]
{{- end }}
