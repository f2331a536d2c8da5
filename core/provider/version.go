package provider

import "runtime/debug"

// version is set by the release build, through the linker.
var version string

// BuildVersion returns the version of the running program, which suits
// [Description.Version]: the release's, the main module's, or "devel".
func BuildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
