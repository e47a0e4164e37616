# Build from the repository's root: docker build -f deploy/Dockerfile -t shardrank .
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --include=dev
COPY tsconfig*.json ./
COPY scripts scripts
COPY shared shared
COPY services services
COPY examples examples
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
# A new volume takes the owner of the folder that it is mounted on.
RUN install -d -o node -g node /var/spill && ln -s /app/dist/cli.js /usr/local/bin/shardrank
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# The image's "node" user. Kubernetes can verify runAsNonRoot only for a number.
USER 1000:1000
EXPOSE 7070
ENTRYPOINT ["shardrank"]
CMD ["--help"]
