FROM golang:1.26-trixie AS build
WORKDIR /src
COPY . .
# Without `go mod download`, only the modules that the binary links are fetched.
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /comeback ./cmd/comeback

FROM node:24-trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl gh git git-lfs jq procps tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /comeback /usr/local/bin/comeback

# No USER: comeback starts as root, and runs the job as the workspace's owner.
# The runner starts no init, so tini passes signals on and reaps the job's orphans.
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/comeback"]
CMD ["run"]
