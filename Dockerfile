# The default target runs on CPUs. The target gpu adds the CUDA library.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -ldflags='-s -w' -o /out/ ./cmd/...

FROM nvidia/cuda:13.0.0-devel-ubuntu22.04 AS kernels
COPY gpu /src/gpu
RUN make -C /src/gpu cuda OUT=/out

FROM debian:bookworm-slim AS cpu
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home outcore \
    && install -d -o outcore -g outcore /data /durable
COPY --from=build /out/ /usr/local/bin/
USER outcore
VOLUME /data
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8222/healthz"]
CMD ["worker", "--store", "/data", "--http", "0.0.0.0:8222"]

FROM cpu AS gpu
COPY --from=kernels /out/liboutcore_gpu.so /usr/local/bin/

FROM cpu
