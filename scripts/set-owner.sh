#!/usr/bin/env bash
# Changes the repository's owner in the module path, the templates, the examples and the docs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [[ $# != 1 || ! $1 =~ ^[A-Za-z0-9][A-Za-z0-9_-]*$ ]]; then
  echo "got \"$*\", want one GitHub user or organisation: scripts/set-owner.sh OWNER" >&2
  exit 2
fi
old=$(awk -F/ '/^module / { print $2 }' go.mod)

git grep -Ilz -F "$old/comeback" | while IFS= read -r -d '' file; do
  sed -E -i.previous "s#(^|[^A-Za-z0-9_-])$old/comeback([^A-Za-z0-9_-]|\$)#\\1$1/comeback\\2#g" "$file"
  rm "$file.previous"
  # The name's length and spelling decide alignment and the order of imports.
  if [[ $file == *.go ]]; then gofmt -w "$file"; fi
done
echo "The owner is now $1. Review the change with git diff, and commit it."
