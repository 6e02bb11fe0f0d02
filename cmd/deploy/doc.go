// Package deploy checks the files in deploy/ with their own validators, and runs
// what they describe as processes. It needs Linux, root, and the programs that
// docs/deploy.md lists:
//
//	go test -tags deploy -timeout 20m ./cmd/deploy/
package deploy
