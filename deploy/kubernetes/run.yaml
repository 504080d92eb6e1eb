# One run. Each new Pod of the Job resumes it by its name, and so retries the units that are in error.
apiVersion: batch/v1
kind: Job
metadata: { name: run, namespace: matrix }
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: "True" }] }
  template:
    metadata:
      labels: { app.kubernetes.io/name: matrix-project }
      # Its units in flight would end with it.
      annotations: { cluster-autoscaler.kubernetes.io/safe-to-evict: "false", karpenter.sh/do-not-disrupt: "true" }
    spec:
      restartPolicy: Never
      serviceAccountName: coordinator
      securityContext:
        {
          runAsNonRoot: true,
          runAsUser: 1000,
          runAsGroup: 1000,
          fsGroup: 1000,
          fsGroupChangePolicy: OnRootMismatch,
          seccompProfile: { type: RuntimeDefault },
        }
      # The volume mounts on one node at a time. With that label itself, this Pod can also be the first to mount it.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {
                topologyKey: kubernetes.io/hostname,
                labelSelector: { matchLabels: { app.kubernetes.io/name: matrix-project } },
              }
      containers:
        - name: coordinator
          image: registry.example.com/team/matrix-coordinator:1
          args: [run, --name, first]
          env:
            - { name: MATRIX_SANDBOX, value: kubernetes }
            - { name: MATRIX_NAMESPACE, value: matrix-sandboxes }
            - { name: MATRIX_PREPARED_IMAGES, value: images.json }
          envFrom: [{ secretRef: { name: keys, optional: true } }]
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: project, mountPath: /project }, { name: tmp, mountPath: /tmp }]
      volumes: [{ name: project, persistentVolumeClaim: { claimName: project } }, { name: tmp, emptyDir: {} }]
