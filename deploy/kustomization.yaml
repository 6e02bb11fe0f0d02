# Three NATS nodes and two routers. Run secrets.sh, name your image below, and: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hookweir
images:
  - {name: hookweir, newName: hookweir, newTag: latest}
resources:
  - kubernetes/namespace.yaml
  - kubernetes/nats.yaml
  - kubernetes/router.yaml
configMapGenerator:
  - name: nats
    files: [nats/node-tls.conf, nats/common.conf, nats/accounts.conf, nats/routes.conf]
secretGenerator:
  - name: cluster
    envs: [.env]
  - name: tls
    files: [tls/ca.pem, tls/cert.pem, tls/key.pem]
