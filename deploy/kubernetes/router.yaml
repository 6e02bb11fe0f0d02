apiVersion: apps/v1
kind: Deployment
metadata:
  name: router
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: hookweir}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hookweir}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8471"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hookweir}
      containers:
        - name: router
          image: hookweir
          imagePullPolicy: IfNotPresent
          env:
            - name: NATS_ROUTER_PASSWORD
              valueFrom: {secretKeyRef: {name: cluster, key: NATS_ROUTER_PASSWORD}}
            - name: HOOKWEIR_CALLOUT_SEED
              valueFrom: {secretKeyRef: {name: cluster, key: HOOKWEIR_CALLOUT_SEED}}
            - name: HOOKWEIR_NATS
              value: "tls://hookweir:$(NATS_ROUTER_PASSWORD)@nats-0.nats-peers.hookweir.svc:4222,\
                tls://hookweir:$(NATS_ROUTER_PASSWORD)@nats-1.nats-peers.hookweir.svc:4222,\
                tls://hookweir:$(NATS_ROUTER_PASSWORD)@nats-2.nats-peers.hookweir.svc:4222"
            - {name: HOOKWEIR_NATS_CA, value: /etc/tls/ca.pem}
            - {name: HOOKWEIR_TLS_CERT, value: /etc/tls/cert.pem}
            - {name: HOOKWEIR_TLS_KEY, value: /etc/tls/key.pem}
            - {name: HOOKWEIR_ADVERTISE, value: "tls://nats.hookweir.svc:4222"}
          ports:
            - {name: https, containerPort: 8470}
            - {name: monitor, containerPort: 8471}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: # the Service stops sending requests before the port closes
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/hookweir}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tls, secret: {secretName: tls}}
        - {name: data, emptyDir: {}} # the records are in NATS
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: router
spec:
  selector: {app.kubernetes.io/name: hookweir}
  ports:
    - {name: https, port: 8470}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: router
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: hookweir}
