#!/bin/sh
# Builds a release's archives, and their checksums.
#
#   deploy/release.sh VERSION DIRECTORY [OS/ARCH...]
set -eu

usage='usage: deploy/release.sh VERSION DIRECTORY [OS/ARCH...]'
version=${1:?$usage}
mkdir -p "${2:?$usage}"
out=$(cd "$2" && pwd)
shift 2
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
export CGO_ENABLED=0 COPYFILE_DISABLE=1

build() {
	go build -trimpath -ldflags "-s -w -X $(go list -m)/cmd/internal/version.release=$version" -o "$1/" ./cmd/hookweir ./cmd/hookweir-hook
}

build "$stage/host"
mkdir "$stage/completions" "$stage/archives"
"$stage/host/hookweir" completion bash >"$stage/completions/hookweir.bash"
"$stage/host/hookweir" completion zsh >"$stage/completions/_hookweir"
"$stage/host/hookweir" completion fish >"$stage/completions/hookweir.fish"
"$stage/host/hookweir" completion powershell >"$stage/completions/hookweir.ps1"

for target; do
	export GOOS="${target%/*}" GOARCH="${target#*/}"
	name=hookweir_${version#v}_${GOOS}_$GOARCH
	build "$stage/$name"
	cp -R "$stage/completions" "$stage/$name/"
	find . -maxdepth 1 \( -name '*.md' -o -name 'LICENSE*' \) -exec cp {} "$stage/$name/" \;
	if [ "$GOOS" = windows ]; then
		(cd "$stage" && zip -qrX "archives/$name.zip" "$name")
	else
		tar -C "$stage" --owner=0 --group=0 -czf "$stage/archives/$name.tar.gz" "$name"
	fi
done

cd "$stage/archives"
sha256sum hookweir_* | tee checksums.txt
mv -f ./* "$out/"
