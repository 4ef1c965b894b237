# The default image of the container sandbox:
#   podman build -t localhost/sluice-agent -f Containerfile .
# For your own toolchain, build another image FROM this one and name it with --image.
ARG BASE=node:24-bookworm
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends bash ca-certificates git git-lfs jq procps python3-pip python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*

ARG HARNESSES="@anthropic-ai/claude-code @openai/codex"
RUN npm install --global ${HARNESSES} && npm cache clean --force
