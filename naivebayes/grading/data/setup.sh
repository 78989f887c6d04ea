#!/bin/bash
# Gradescope runs this once, as root, when it builds the image. Its Ubuntu has an older Python, so
# uv downloads Python 3.15.
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] || cd ..

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
python3 -m venv uv
uv/bin/pip install uv
uv/bin/uv venv --python 3.15 venv
uv/bin/uv pip install --compile-bytecode --python venv -r source/requirements.txt
