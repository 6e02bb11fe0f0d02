apiVersion: v1
kind: Namespace
metadata:
  name: hookweir
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# The monitoring ports ask for no key, so only the namespace "monitoring" reaches them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hookweir
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [hookweir, nats]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4222}, {port: 8470}]
    - ports: [{port: 6222}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: nats}}
    - ports: [{port: 8222}, {port: 8471}]
      from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
