# Two namespaces, so that the right to make and enter Pods never reaches the keys or the results.
apiVersion: v1
kind: Namespace
metadata:
  name: matrix
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: Namespace
metadata:
  name: matrix-sandboxes
  # Sealing a Pod takes NET_ADMIN, which only this level allows. The admission policy below takes back the rest.
  labels: { pod-security.kubernetes.io/enforce: privileged }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: coordinator, namespace: matrix }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: coordinator, namespace: matrix-sandboxes }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, list, watch, delete] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [create, get] }
  # The Job that owns a run's Pods, so that they go when its coordinator dies.
  - { apiGroups: [batch], resources: [jobs], verbs: [create, patch, delete] }
  # Only for a namespace that forbids NET_ADMIN:
  # - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: coordinator, namespace: matrix-sandboxes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: coordinator }
subjects: [{ kind: ServiceAccount, name: coordinator, namespace: matrix }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: matrix-sandboxes }
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
  variables:
    - { name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([])" }
  validations:
    - message: a sandbox may share nothing with its node
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false) && object.spec.?volumes.orValue([]).all(v, has(v.emptyDir) || has(v.image)) &&
        variables.containers.all(c, !has(c.ports))
    - message: a sandbox may read no Secret
      expression: >-
        variables.containers.all(c, c.?envFrom.orValue([]).all(e, !has(e.secretRef)) &&
          c.?env.orValue([]).all(e, !e.?valueFrom.?secretKeyRef.hasValue()))
    - message: a sandbox may have no privilege but those that matrix gives it
      expression: >-
        object.spec.?securityContext.?seccompProfile.?type.orValue("") == "RuntimeDefault" &&
        variables.containers.all(c, has(c.securityContext) &&
          !c.securityContext.?allowPrivilegeEscalation.orValue(true) && !c.securityContext.?privileged.orValue(false) &&
          !has(c.securityContext.seccompProfile) &&
          c.securityContext.?capabilities.?add.orValue([]).all(name,
            name in ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "NET_ADMIN"]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: matrix-sandboxes }
spec:
  policyName: matrix-sandboxes
  validationActions: [Deny]
  matchResources:
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: matrix-sandboxes } }
