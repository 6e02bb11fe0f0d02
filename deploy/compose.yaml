# Three NATS nodes and two routers, with TLS throughout. Run secrets.sh first.
name: hookweir

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  secrets: [ca.pem, cert.pem, key.pem]

x-nats: &nats
  <<: *confined
  image: nats:2.15-alpine
  command: [--config, /etc/nats/node-tls.conf]
  healthcheck:
    test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8222/healthz"]
    interval: 2s
    start_period: 60s

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_STORE: /data
  NATS_ROUTES: >-
    [nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222,
    nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222,
    nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222]
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?run secrets.sh first}
  NATS_ROUTER_PASSWORD: ${NATS_ROUTER_PASSWORD:?run secrets.sh first}
  NATS_CALLOUT_ISSUER: ${NATS_CALLOUT_ISSUER:?run secrets.sh first}
  NATS_TLS_CERT: /run/secrets/cert.pem
  NATS_TLS_KEY: /run/secrets/key.pem
  NATS_TLS_CA: /run/secrets/ca.pem

x-router: &router
  <<: *confined
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true # reaps what command hooks leave behind
  tmpfs: [/tmp]
  stop_grace_period: 60s
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  environment:
    HOOKWEIR_NATS: "tls://hookweir:${NATS_ROUTER_PASSWORD}@nats-1:4222,\
      tls://hookweir:${NATS_ROUTER_PASSWORD}@nats-2:4222,\
      tls://hookweir:${NATS_ROUTER_PASSWORD}@nats-3:4222"
    HOOKWEIR_NATS_CA: /run/secrets/ca.pem
    HOOKWEIR_CALLOUT_SEED: ${HOOKWEIR_CALLOUT_SEED:?run secrets.sh first}
    HOOKWEIR_TLS_CERT: /run/secrets/cert.pem
    HOOKWEIR_TLS_KEY: /run/secrets/key.pem
    HOOKWEIR_ADVERTISE: tls://${PUBLIC_HOST:-127.0.0.1}:4222,tls://${PUBLIC_HOST:-127.0.0.1}:4223,tls://${PUBLIC_HOST:-127.0.0.1}:4224

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1}
    volumes: ["./nats:/etc/nats:ro", "nats-1:/data"]
    ports: ["${BIND:-127.0.0.1}:4222:4222"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2}
    volumes: ["./nats:/etc/nats:ro", "nats-2:/data"]
    ports: ["${BIND:-127.0.0.1}:4223:4222"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3}
    volumes: ["./nats:/etc/nats:ro", "nats-3:/data"]
    ports: ["${BIND:-127.0.0.1}:4224:4222"]

  router-1:
    <<: *router
    volumes: ["router-1:/var/lib/hookweir"]
    ports: ["${BIND:-127.0.0.1}:8470:8470"]
  router-2:
    <<: *router
    volumes: ["router-2:/var/lib/hookweir"]
    ports: ["${BIND:-127.0.0.1}:8480:8470"]

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

volumes: {nats-1: {}, nats-2: {}, nats-3: {}, router-1: {}, router-2: {}, prometheus: {}}

secrets:
  ca.pem: {file: tls/ca.pem}
  cert.pem: {file: tls/cert.pem}
  key.pem: {file: tls/key.pem}
