FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release -p workforce-cli --features temporal \
    && cp target/release/workforce /usr/local/bin/

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home workforce \
    && install -d -o workforce /project
COPY --from=build /usr/local/bin/workforce /usr/local/bin/
USER 10001
# Mount or copy your tree to /project/workforce.
WORKDIR /project
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["curl", "-fsS", "http://127.0.0.1:8080/health/ready"]
ENTRYPOINT ["workforce"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
