# From the repository's root: docker build -f deploy/Dockerfile -t simhealth:0.2.0 .
FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN ./dev deb

FROM debian:12-slim
RUN --mount=from=build,source=/src/dist,target=/dist \
    apt-get update \
    && apt-get install -y --no-install-recommends /dist/simhealth_*.deb libpq5 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /data
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 7450 7451
ENTRYPOINT ["simhealthd", "--listen", "0.0.0.0:7450", "--http", "0.0.0.0:7451"]
# Mount a tokens file there, or give --no-auth in its place.
CMD ["--tokens", "/run/secrets/simhealth/tokens"]
