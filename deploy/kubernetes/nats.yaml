apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  serviceName: nats-peers
  podManagementPolicy: Parallel # no node is ready until most are up
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [--config, /etc/nats/node-tls.conf]
          env:
            - name: NATS_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NATS_ROUTE_PASSWORD
              valueFrom: {secretKeyRef: {name: cluster, key: NATS_ROUTE_PASSWORD}}
            - name: NATS_ROUTER_PASSWORD
              valueFrom: {secretKeyRef: {name: cluster, key: NATS_ROUTER_PASSWORD}}
            - name: NATS_CALLOUT_ISSUER
              valueFrom: {secretKeyRef: {name: cluster, key: NATS_CALLOUT_ISSUER}}
            - name: NATS_ROUTES
              value: >-
                [nats://route:$(NATS_ROUTE_PASSWORD)@nats-0.nats-peers.hookweir.svc:6222,
                nats://route:$(NATS_ROUTE_PASSWORD)@nats-1.nats-peers.hookweir.svc:6222,
                nats://route:$(NATS_ROUTE_PASSWORD)@nats-2.nats-peers.hookweir.svc:6222]
            - {name: NATS_LISTEN, value: "0.0.0.0:4222"}
            - {name: NATS_CLUSTER_LISTEN, value: "0.0.0.0:6222"}
            - {name: NATS_MONITOR, value: "0.0.0.0:8222"}
            - {name: NATS_STORE, value: /data}
            - {name: NATS_TLS_CERT, value: /etc/tls/cert.pem}
            - {name: NATS_TLS_KEY, value: /etc/tls/key.pem}
            - {name: NATS_TLS_CA, value: /etc/tls/ca.pem}
          ports:
            - {name: nats, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # Until its streams have caught up, so that a rollout takes down one replica at a time.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
        - {name: tls, secret: {secretName: tls}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: nats-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true # nodes must find each other to become ready
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: nats, port: 4222}
    - {name: routes, port: 6222}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: nats, port: 4222}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
