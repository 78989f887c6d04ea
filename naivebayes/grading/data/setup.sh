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

# `naivebayes autograder` fills in the rubric's list. NLTK searches nltk_data under sys.prefix.
nltk_data=()
for name in "${nltk_data[@]}"; do
    venv/bin/python -c 'import nltk, sys
nltk.download(sys.argv[1], sys.prefix + "/nltk_data", raise_on_error=True)' "$name"
done
