# The context is the folder that `scripts/release build notices` fills: dist/outrigger-VERSION-TARGET.
FROM scratch

ARG VERSION
LABEL org.opencontainers.image.title="outrigger" \
      org.opencontainers.image.description="A config management plugin sidecar for Argo CD" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION"

COPY outrigger /usr/local/bin/outrigger
COPY LICENSE THIRD-PARTY-NOTICES /licenses/

# Argo CD's own user. Any other works too; a number lets the kubelet verify runAsNonRoot.
USER 999
ENTRYPOINT ["/usr/local/bin/outrigger"]
CMD ["serve"]
