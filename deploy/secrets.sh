#!/bin/sh
# Makes what Compose and Kubernetes need: passwords in .env, and in tls/ a private
# authority and a certificate that lasts a year. A second run renews only the certificate.
#
#   deploy/secrets.sh [NAME-OR-ADDRESS...]    more names by which clients reach the cluster
set -eu
cd "$(dirname "$0")"
umask 077

if [ ! -s .env ]; then
	secrets=$(hookweir keys cluster)
	echo "$secrets" >.env
fi

names=DNS:localhost,IP:127.0.0.1
for name in nats-1 nats-2 nats-3 router-1 router-2 nats.hookweir.svc '*.nats-peers.hookweir.svc' router.hookweir.svc "$@"; do
	case $name in
	*:*) names=$names,IP:$name ;;
	*[!0-9.]*) names=$names,DNS:$name ;;
	*) names=$names,IP:$name ;;
	esac
done

mkdir -p tls
cd tls
[ -s ca.pem ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ca-key.pem -out ca.pem \
	-days 3650 -subj '/CN=hookweir authority' -addext keyUsage=critical,keyCertSign
[ -s key.pem ] || openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out key.pem
certificate=$(openssl req -x509 -key key.pem -CA ca.pem -CAkey ca-key.pem -days 365 -subj /CN=hookweir \
	-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth -addext "subjectAltName=$names")
echo "$certificate" >cert.pem
# Containers read these as users of their own. The directory keeps the host's other users out.
chmod 644 ca.pem cert.pem key.pem
