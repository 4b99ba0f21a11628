FROM docker.io/library/node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
COPY hooks hooks
RUN npm run build

# The bundle needs no node_modules, and this image has no shell or package manager.
FROM gcr.io/distroless/nodejs24-debian13:nonroot AS server
COPY --from=build /src/package.json /app/
COPY --from=build /src/dist /app/dist
ENV NODE_ENV=production
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/leasehold.js"]
CMD ["--help"]
