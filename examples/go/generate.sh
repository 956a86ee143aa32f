#!/bin/sh
# Writes the package `regraftv1` into this folder. The argument is Regraft's proto folder.
set -eu
protos=$(cd "${1:-$(dirname "$0")/../../proto}" && pwd)
cd "$(dirname "$0")"
module=$(sed -n 's/^module //p' go.mod)

# The protos name no Go package, so that the stubs can live in your own module.
options="module=$module"
for file in "$protos"/regraft/v1/*.proto; do
  options="$options,Mregraft/v1/${file##*/}=$module/regraftv1"
done
protoc -I "$protos" --go_out=. --go_opt="$options" --go-grpc_out=. --go-grpc_opt="$options" "$protos"/regraft/v1/*.proto
