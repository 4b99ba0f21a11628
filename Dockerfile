FROM docker.io/library/node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
COPY hooks hooks
RUN npm run build

# Runs in every workspace pod: docker build --target agent. The Debian release is named, because the toolbox borrows
# its sshd, and later ones split that into several programs.
FROM docker.io/library/node:24-bookworm-slim AS agent
RUN apt-get update \
  && apt-get install -y --no-install-recommends busybox-static ca-certificates curl git git-lfs openssh-client openssh-server unzip \
  && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
COPY src/agent/toolbox /tmp/toolbox
RUN /tmp/toolbox/assemble.sh /opt/toolbox \
  && mv /tmp/toolbox/await-prepared /usr/local/bin/ \
  && rm -r /tmp/toolbox \
  && ln -s /claim/system /leasehold
COPY --from=build /src/dist/agent.cjs /app/
USER 1000:0
ENTRYPOINT ["node", "--jitless", "--max-semi-space-size=1", "--v8-pool-size=1", "/app/agent.cjs"]

# The gateway reads repositories, so it needs Git: docker build --target gateway. BusyBox copies a class's CA.
FROM docker.io/library/node:24-bookworm-slim AS gateway
RUN apt-get update \
  && apt-get install -y --no-install-recommends busybox-static ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/package.json /app/
COPY --from=build /src/dist /app/dist
ENV NODE_ENV=production MALLOC_ARENA_MAX=1
# ssh refuses a user that /etc/passwd lacks, and this one is the base image's.
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/leasehold.js"]
CMD ["gateway"]

# Go checks the module against its public checksum database.
FROM docker.io/library/golang:1.26 AS helm
ARG HELM_VERSION=v4.2.0
RUN CGO_ENABLED=0 go install -trimpath -ldflags "-s -w -X helm.sh/helm/v4/internal/version.version=$HELM_VERSION" \
  helm.sh/helm/v4/cmd/helm@$HELM_VERSION

# Runs in add-ons' Jobs: docker build --target installer
FROM gcr.io/distroless/nodejs24-debian13:nonroot AS installer
COPY --from=helm /go/bin/helm /usr/local/bin/helm
COPY --from=build /src/package.json /app/
COPY --from=build /src/dist /app/dist
ENV NODE_ENV=production PATH=/usr/local/bin:/usr/bin:/bin
USER 65532:65532
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/installer.js"]

# The bundle needs no node_modules, and this image has no shell or package manager.
FROM gcr.io/distroless/nodejs24-debian13:nonroot AS server
COPY --from=build /src/package.json /app/
COPY --from=build /src/dist /app/dist
ENV NODE_ENV=production
# Otherwise glibc keeps a pool of freed memory for each of V8's threads.
ENV MALLOC_ARENA_MAX=1
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/leasehold.js"]
CMD ["--help"]
