package main

// step is one thing that the demo shows. It prints with say, and checks with
// testify on the demo itself. Each area's steps have a file of their own.
type step struct {
	title string
	run   func(*demo)
}

// controllers is the host's --controllers.
const controllers = "*,self-service,backup,restore,snapshot,volume-backup,schedule"

var steps = []step{
	{"Two Shares give three tenants their Azure Blob volumes", grantShares},
	{"A label grants access, and removing it withdraws access", relabelTenant},
	{"A deleted claim comes back, on the same data", repairClaim},
	{"A team offers its claim to another, with no administrator, and then deletes it", offerClaim},
	{"The AWS pod identity webhook gets a certificate that the API server trusts", installWebhook},
	{"A node is defined on a simulated IBM array, and undefined when it leaves", defineHost},
	{"Two tenants get block volumes, which grow, do not shrink, and go with their Share", giveBlockVolumes},
	{"A killed plugin is restarted", restartPlugin},
	{"One object serves a Kubeflow site, and a typo there harms nothing", serveKubeflow},
	{"A Driver runs Ceph CSI, and a deleted DaemonSet comes back", runCephDriver},
	{"A namespace is backed up, and restored as a copy", backUpAndRestore},
	{"A restarted host finds nothing to write", restartHost},
	{"The cluster is lost, and a new one recovers the site", recoverSite},
}
