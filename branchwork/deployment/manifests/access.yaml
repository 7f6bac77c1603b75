# Starts, watches and stops run workers: the daemon and the webserver.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: branchwork-control }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, delete] }
  - { apiGroups: [batch], resources: [jobs/status], verbs: [get] }
  - { apiGroups: [""], resources: [pods], verbs: [list, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [list] }
---
# Starts, watches and removes step pods: the run workers and the code locations.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: branchwork-runs }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, get, list, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [list] }
{% for account in ["control", "runs"] %}
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: branchwork-{{ account }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: branchwork-{{ account }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: branchwork-{{ account }} }
subjects:
  - { kind: ServiceAccount, name: branchwork-{{ account }}, namespace: {{ cluster.namespace | tojson }} }
{% endfor %}
---
# Has no rights: the step pods, vLLM and PostgreSQL.
apiVersion: v1
kind: ServiceAccount
metadata: { name: branchwork-steps }
automountServiceAccountToken: false
---
# Dagster has no login, so only pods of this namespace and `kubectl port-forward` reach the services.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: branchwork }
spec:
  podSelector:
    matchExpressions: [{ key: branchwork/service, operator: Exists }]
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: {} }]
