# Stand-ins for the published base images, so that the tests need no registry.
FROM scratch AS alpine
COPY busybox /bin/
ENV PATH=/usr/local/bin:/bin
RUN ["/bin/busybox", "--install", "-s", "/bin"]
RUN mkdir -m 1777 /tmp

# The toolchain and its caches are mounted.
FROM alpine AS golang
ENV PATH=/go/root/bin:/bin GOMODCACHE=/go/modules GOCACHE=/go/cache

FROM alpine AS nats
COPY nats-server /usr/local/bin/
ENTRYPOINT ["nats-server"]
