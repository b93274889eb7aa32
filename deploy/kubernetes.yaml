# One daemon with its own volume. Build deploy/Dockerfile, put the image where the cluster finds
# it, and first run: kubectl create secret generic simhealth --from-file=tokens
apiVersion: v1
kind: Service
metadata:
  name: simhealth
spec:
  selector:
    app.kubernetes.io/name: simhealth
  ports:
    - {name: ingest, port: 7450, targetPort: ingest}
    - {name: http, port: 7451, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: simhealth
spec:
  # A store has one writer. Give it block storage: SQLite's log does not work over NFS.
  replicas: 1
  serviceName: simhealth
  selector:
    matchLabels:
      app.kubernetes.io/name: simhealth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: simhealth
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: simhealthd
          image: simhealth:0.2.0
          args: [--tokens, /run/secrets/simhealth/tokens, --max-memory, 2GiB]
          env:
            - {name: SQLITE_TMPDIR, value: /data}
          ports:
            - {name: ingest, containerPort: 7450}
            - {name: http, containerPort: 7451}
          # HTTP answers only once the store is upgraded, which may take minutes. This holds off
          # the other two probes until then, for up to a day.
          startupProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 17280
          # No probe asks /healthz. With a full disk the daemon still answers queries, and
          # holds what it could not write; a restart would throw that away. Alert on it instead.
          readinessProbe:
            tcpSocket: {port: ingest}
          livenessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 10
            failureThreshold: 30
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tokens, mountPath: /run/secrets/simhealth, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: simhealth, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 25Gi
