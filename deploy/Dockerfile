# From the repository's root: docker build -f deploy/Dockerfile -t hookweir .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X $(go list -m)/cmd/internal/version.release=$VERSION" \
    -o /out/ ./cmd/hookweir ./cmd/hookweir-hook

# Not scratch: command hooks want a shell, and webhooks the public authorities.
FROM alpine:3
RUN echo 'hookweir:x:10001:10001::/var/lib/hookweir:/sbin/nologin' >>/etc/passwd \
    && mkdir -p /var/lib/hookweir && chown 10001:10001 /var/lib/hookweir
COPY --from=build /out/ /usr/local/bin/
USER 10001:10001
# A directory inside the volume, since hookweir must own it to make it private.
ENV HOOKWEIR_DATA=/var/lib/hookweir/data \
    HOOKWEIR_LISTEN=0.0.0.0:4222 \
    HOOKWEIR_HTTP=0.0.0.0:8470 \
    HOOKWEIR_MONITOR=0.0.0.0:8471
VOLUME /var/lib/hookweir
EXPOSE 4222 8470 8471
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s \
    CMD ["wget", "-q", "-O", "-", "http://127.0.0.1:8471/readyz"]
ENTRYPOINT ["hookweir"]
CMD ["serve"]
