# The project's folder, which gains results/, and a Pod through which `kubectl cp` reaches it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: project, namespace: matrix }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 50Gi } }
---
apiVersion: v1
kind: Pod
metadata: { name: project, namespace: matrix, labels: { app.kubernetes.io/name: matrix-project } }
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      fsGroup: 1000,
      fsGroupChangePolicy: OnRootMismatch,
      seccompProfile: { type: RuntimeDefault },
    }
  # Beside a run that is going on, as in run.yaml.
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: { matchLabels: { app.kubernetes.io/name: matrix-project } }
  containers:
    - name: project
      image: registry.example.com/team/matrix-coordinator:1
      command: [sleep, infinity]
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
      volumeMounts: [{ name: project, mountPath: /project }]
  volumes: [{ name: project, persistentVolumeClaim: { claimName: project } }]
