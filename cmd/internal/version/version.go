// Package version says which hookweir this is.
package version

import "runtime/debug"

// release is set by the linker, where the build has no git history to go by.
var release string

// String returns the version of the release, or else that of the module.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
