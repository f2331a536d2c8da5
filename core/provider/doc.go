// Package provider is the contract between Orlop and a storage system.
//
// A provider knows storage and never calls the Kubernetes API. It is an
// ordinary Go value that implements [Provider] and any of [VolumeProvisioner],
// [HostDefiner], [DriverRenderer], [ArchiveStore], [VolumeCopier] and
// [VolumeSharer], and [Configurer] if it has settings. Package plugin turns it
// into a process; an operator that embeds Orlop may link it in instead.
//
// These rules hold for every method:
//
//   - It may be called from many goroutines at once.
//   - It returns promptly once its context ends, and then begins no change.
//   - A pure method gives the same answer to the same request and does no I/O.
//   - A method with effects may be repeated after a crash at any point.
//     Removing what is absent succeeds.
//   - A failure is an [Error], whose [Code] decides whether and when to retry.
//   - [Credentials] come with each call and reach no log or error text. A
//     provider may keep clients, tokens and indexes per backend, and drops them
//     when the credentials change.
//
// Requests and responses gain fields over time, so build them with field names.
package provider
