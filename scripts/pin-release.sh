#!/usr/bin/env bash
# Makes and tags a release's commit, which pins the image and the archives in dist/. The commit is on
# no branch, so later work never meets a binary that is older than its inputs. Nothing is pushed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [[ $# != 3 || ! $2 =~ @sha256:[0-9a-f]{64}$ ]]; then
  echo "got \"$*\", want: scripts/pin-release.sh VERSION IMAGE@sha256:DIGEST DOWNLOAD_URL" >&2
  exit 2
fi
version=$1 image=$2 url=$3

lock="image $image"
while read -r sum file; do
  platform=${file#comeback_}
  lock+=$'\n'"${platform%.tar.gz} $sum $url/$file"
done <dist/checksums.txt

git switch --quiet --detach
echo "$lock" >release.lock
go run ./cmd/generate
git add release.lock action.yml
git commit --quiet -m "Release $version" -m "Pin the image and the binaries that were built from the parent commit."
git tag "$version"
