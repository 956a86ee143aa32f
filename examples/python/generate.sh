#!/bin/sh
# Writes the package `regraft.v1` into this folder. The argument is Regraft's proto folder.
set -eu
protos=$(cd "${1:-$(dirname "$0")/../../proto}" && pwd)
cd "$(dirname "$0")"
python3 -m grpc_tools.protoc -I "$protos" --python_out=. --pyi_out=. --grpc_python_out=. "$protos"/regraft/v1/*.proto
