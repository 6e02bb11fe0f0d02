// Package chaos runs hookweir under faults and overload, and checks that it
// keeps its promises. The runs on real processes need Linux and the build tag
// chaos; docs/operations.md describes them.
package chaos
