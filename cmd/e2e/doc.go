// Package e2e tests the built programs against real outside ones: coding agents,
// MCP servers and the examples. It needs Node:
//
//	npm install --prefix cmd/e2e && go test -tags e2e ./cmd/e2e/
package e2e
