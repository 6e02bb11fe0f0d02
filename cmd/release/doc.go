// Package release tests hookweir as it reaches a user: from an archive, from
// "go install", and as a dependency. It needs git, zip, unzip and bash-completion:
//
//	go test -tags release -timeout 40m ./cmd/release/ [-platforms linux/amd64]
package release
