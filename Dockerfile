# The console, and the SQS consumer that it deploys for queue triggers.

FROM node:22-trixie-slim AS node
FROM golang:1.25-trixie AS go

FROM python:3.13-slim-trixie AS build
# Building the wheel bundles the web UI, which takes Node.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm && python -m venv /opt/console
WORKDIR /src
COPY . .
RUN /opt/console/bin/pip install --no-cache-dir --constraint requirements.lock ".[console]"

FROM python:3.13-slim-trixie
# Each language's own parser, for checking code. Without one the console falls back to tree-sitter.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends php-cli ruby \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --create-home --shell /usr/sbin/nologin console
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=go /usr/local/go/bin/gofmt /usr/local/bin/gofmt
COPY --from=build /opt/console /opt/console
ENV PATH=/opt/console/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
WORKDIR /home/console
EXPOSE 8090
ENTRYPOINT ["fission-console"]
