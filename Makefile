GOLANGCI_LINT := v2.15.0
OPA := v1.22.4
BIN := $(CURDIR)/bin
TAGS := browser,chaos,deploy,e2e,release

.PHONY: help build test race vet lint e2e browser chaos overload soak check-deploy check-release release fuzz bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build hookweir and hookweir-hook into bin/
	CGO_ENABLED=0 go build -o $(BIN)/ ./cmd/hookweir ./cmd/hookweir-hook

test: ## Run the tests that need only Go
	go test ./...

race: ## Run them under the race detector
	go test -race -timeout 30m ./...

vet: ## Run go vet, for Linux, macOS and Windows
	go vet -tags $(TAGS) ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...

lint: $(BIN)/golangci-lint-$(GOLANGCI_LINT)/golangci-lint ## Run golangci-lint, on tests too
	$< run --build-tags $(TAGS) ./...

e2e: ## Run real coding agents, MCP peers and the examples (needs Node and Python)
	npm install --prefix cmd/e2e --no-package-lock --no-audit --no-fund
	go test -tags e2e ./cmd/e2e/

browser: ## Drive the console in headless Chromium
	go test -tags browser ./cmd/internal/console/

chaos: ## Strike three NATS servers and two routers with faults; ARGS=-short for one round
	go test -count=1 -v -tags chaos -timeout 30m -run Chaos ./cmd/chaos/ $(ARGS)

overload: ## Flood a router
	go test -count=1 -v -tags chaos -run Overload ./cmd/chaos/

soak: ## Watch a router's memory and goroutines for ten minutes
	go test -count=1 -v -tags chaos -timeout 0 -run Soak ./cmd/chaos/ $(ARGS)

check-deploy: ## Validate and run the files in deploy/ (needs root, and the tools that .ci/run installs)
	go test -count=1 -tags deploy -timeout 20m ./cmd/deploy/

check-release: ## Install from archives and from git; ARGS='-platforms linux/amd64' spares the cross-compiling
	go test -count=1 -tags release -timeout 40m ./cmd/release/ $(ARGS)

release: ## Build the archives of VERSION into dist/
	deploy/release.sh "$(VERSION)" dist

fuzz: ## Fuzz every parser for FUZZTIME each (default 10s)
	@grep -rE --include='*_test.go' -o '^func Fuzz\w+' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),10s) "$$(dirname $$file)" || exit; \
	done

bench: build $(BIN)/opa ## Compare with bare NATS, OPA and jq; ARGS picks flags and sections
	CGO_ENABLED=0 go build -o $(BIN)/ ./cmd/bench/...
	$(BIN)/bench $(ARGS)

$(BIN)/golangci-lint-%/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

$(BIN)/opa:
	GOBIN=$(BIN) go install github.com/open-policy-agent/opa@$(OPA)
