// Package plugin turns a [provider.Provider] into a program that Orlop can run.
//
// A provider's main function is one call to [Serve]. Build it as
// orlop-provider-<name> and put it beside orlop, or in its --plugin-dir. Package
// supervisor is the other end: it finds, starts and watches such programs.
//
// The two talk gRPC, as the files under proto/ define it, so a plugin may be
// written in any language. A process boundary isolates crashes and
// dependencies. It is not a sandbox: a plugin has the host's user and files.
package plugin

//go:generate buf generate
