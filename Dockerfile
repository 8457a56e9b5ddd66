# This file has not been built or run by the project.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --release --locked

# Servers that are started by a command need their own runtimes: add those in an image built from this one.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/toolcrib toolcrib
COPY --from=build /source/target/release/toolcrib /usr/local/bin/
USER toolcrib
ENV TOOLCRIB_HOME=/var/lib/toolcrib HF_HOME=/var/lib/toolcrib/models TOOLCRIB_LOG_JSON=1
VOLUME /var/lib/toolcrib
EXPOSE 8765
ENTRYPOINT ["toolcrib"]
CMD ["serve", "--http", "0.0.0.0:8765", "--config", "/etc/toolcrib/toolcrib.toml"]
