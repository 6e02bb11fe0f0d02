GOLANGCI_LINT := v2.15.0
OPA := v1.22.4
BIN := $(CURDIR)/bin

.PHONY: help build test race vet lint e2e fuzz bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build hookweir and hookweir-hook into bin/
	CGO_ENABLED=0 go build -o $(BIN)/ ./cmd/hookweir ./cmd/hookweir-hook

test: ## Run the tests that need only Go
	go test ./...

race: ## Run them under the race detector
	go test -race ./...

vet: ## Run go vet, for Linux, macOS and Windows
	go vet -tags e2e ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...

lint: $(BIN)/golangci-lint-$(GOLANGCI_LINT)/golangci-lint ## Run golangci-lint, on tests too
	$< run --build-tags e2e ./...

e2e: ## Run real coding agents, MCP peers and the examples (needs Node and Python)
	npm install --prefix cmd/e2e --no-package-lock --no-audit --no-fund
	go test -tags e2e ./cmd/e2e/

fuzz: ## Fuzz every parser for FUZZTIME each (default 10s)
	@grep -rE --include='*_test.go' -o '^func Fuzz\w+' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),10s) "$$(dirname $$file)" || exit; \
	done

bench: build $(BIN)/opa ## Compare with bare NATS, OPA and jq; ARGS picks flags and sections
	go run ./cmd/bench $(ARGS)

$(BIN)/golangci-lint-%/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

$(BIN)/opa:
	GOBIN=$(BIN) go install github.com/open-policy-agent/opa@$(OPA)
