# A fleet: a daemon on each node, and two views of all of them. docs/fleet.md has the database's
# roles. Build deploy/Dockerfile, put the image where the cluster finds it, fill in PGHOST below,
# and first run:
#   kubectl create secret generic simhealth --from-file=tokens --from-file=postgres-ca.crt
#   kubectl create secret generic simhealth-postgres --from-file=password
apiVersion: v1
kind: ConfigMap
metadata:
  name: simhealth-postgres
data:
  PGHOST: postgres.example
  PGUSER: simhealth_host
  PGSSLMODE: verify-full
  PGSSLROOTCERT: /run/secrets/simhealth/postgres-ca.crt
---
# Trainers set SIMHEALTH_SERVER=simhealth-node:7450, and so reach the daemon on their own node.
apiVersion: v1
kind: Service
metadata:
  name: simhealth-node
spec:
  selector:
    app.kubernetes.io/name: simhealth-node
  internalTrafficPolicy: Local
  ports:
    - {name: ingest, port: 7450, targetPort: ingest}
    - {name: http, port: 7451, targetPort: http}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: simhealth-node
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: simhealth-node
  template:
    metadata:
      labels:
        app.kubernetes.io/name: simhealth-node
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      # The kubelet makes the node's folder for root, and fsGroup does not apply to it.
      initContainers:
        - name: own-the-store
          image: simhealth:0.2.0
          command: [chown, "65532:65532", /data]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: simhealthd
          image: simhealth:0.2.0
          args:
            - --ship=postgresql:///simhealth
            - --ship-name=$(NODE_NAME)
            - --tokens=/run/secrets/simhealth/tokens
            - --max-memory=2GiB
          envFrom:
            - configMapRef: {name: simhealth-postgres}
          env:
            # Not PGPASSFILE: libpq ignores a file that its group may read, as fsGroup makes it.
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: simhealth-postgres, key: password}
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: SQLITE_TMPDIR, value: /data}
          ports:
            - {name: ingest, containerPort: 7450}
            - {name: http, containerPort: 7451}
          # kubernetes.yaml explains these probes. None of them depends on PostgreSQL.
          startupProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 17280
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
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /run/secrets/simhealth, readOnly: true}
      volumes:
        # The store outlives the pod, so what has not been shipped yet is not lost.
        - name: data
          hostPath: {path: /var/lib/simhealth-node, type: DirectoryOrCreate}
        - name: secrets
          secret: {secretName: simhealth, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: simhealth-fleet
spec:
  selector:
    app.kubernetes.io/name: simhealth-fleet
  ports:
    - {name: http, port: 7451, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: simhealth-fleet
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: simhealth-fleet
  template:
    metadata:
      labels:
        app.kubernetes.io/name: simhealth-fleet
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
          # The image's own command has --listen, which a view does not take.
          command: [simhealthd]
          args:
            - --fleet=postgresql:///simhealth
            - --http=0.0.0.0:7451
            - --tokens=/run/secrets/simhealth/tokens
            - --max-store=100GiB
          envFrom:
            - configMapRef: {name: simhealth-postgres}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: simhealth-postgres, key: password}
          ports:
            - {name: http, containerPort: 7451}
          # Not /healthz: while PostgreSQL is away, a view that says so is better than none.
          readinessProbe:
            httpGet: {path: /, port: http}
          livenessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 10
            failureThreshold: 30
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/simhealth, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: simhealth, defaultMode: 0440}
