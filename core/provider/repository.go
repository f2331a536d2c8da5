package provider

import "context"

// RepositoryLocator is an [ArchiveStore] that restic can reach, so that its
// Backends can have a repository. List [ServesRepositories] in the description.
type RepositoryLocator interface {
	// LocateRepositories says how restic reaches the store. It calls no backend, and
	// answers from the config and the credentials alone. It fails with [CodeInvalid] for a
	// Backend that restic could not use from a pod that has no identity of its own.
	LocateRepositories(ctx context.Context, req LocateRepositoriesRequest) (LocateRepositoriesResponse, error)
}

// LocateRepositoriesRequest is the argument of [RepositoryLocator.LocateRepositories].
type LocateRepositoriesRequest struct {
	Backend Backend
}

// LocateRepositoriesResponse is what restic needs besides its password.
type LocateRepositoriesResponse struct {
	// Root is restic's name for the top of the store, and ends in a slash. Root plus
	// "a/b" is the repository whose files have the keys "a/b/…". It holds no secret.
	Root string
	// Credentials are environment variables. Without them restic would search the
	// node for a login, so there must be some. No name may start with RESTIC_.
	Credentials Credentials
	// Options are the values of restic's --option, such as "s3.region=eu-west-1".
	Options []string
	// CABundle holds the PEM certificates to trust, in place of the system's.
	CABundle string
}
