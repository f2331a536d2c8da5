package arraysim

// Quirk switches one behaviour of the array that is unconfirmed, or that differs between models. A
// client has to work with and without each.
type Quirk string

const (
	// NoV1Root serves only /rest, whatever the firmware.
	NoV1Root Quirk = "NoV1Root"
	// OpaqueTokens issues tokens that are no JWT, as /rest always does.
	OpaqueTokens Quirk = "OpaqueTokens"
	// ExpiryIs401 answers a stale token with 401, not 403.
	ExpiryIs401 Quirk = "ExpiryIs401"
	// SendsRetryAfter adds that header to a 429.
	SendsRetryAfter Quirk = "SendsRetryAfter"
	// ConcurrentCommands lets slow commands overlap.
	ConcurrentCommands Quirk = "ConcurrentCommands"
	// OutageIs503 reports a missing backend with 503, not 502.
	OutageIs503 Quirk = "OutageIs503"
	// MalformedIs500 answers a malformed request with 500, not 400.
	MalformedIs500 Quirk = "MalformedIs500"
	// HTMLErrors sends HTML for the statuses whose bodies are unknown.
	HTMLErrors Quirk = "HTMLErrors"
	// CommandErrorIs500 reports CLI failures with 500 under /rest/v1 too.
	CommandErrorIs500 Quirk = "CommandErrorIs500"
	// OtherErrorCodes replaces every unconfirmed CMMVC code with an unknown one.
	OtherErrorCodes Quirk = "OtherErrorCodes"
	// TakenIQNIs6581 reports a taken IQN with CMMVC6581E, not CMMVC6578E.
	TakenIQNIs6581 Quirk = "TakenIQNIs6581"
	// WarnsOnWrites answers a write that worked with a warning code.
	WarnsOnWrites Quirk = "WarnsOnWrites"

	// AcceptsFalseFlags takes a flag that is false as absent.
	AcceptsFalseFlags Quirk = "AcceptsFalseFlags"
	// NoWildcards takes a * in a filter literally.
	NoWildcards Quirk = "NoWildcards"
	// BareRow sends a list of one row as that row.
	BareRow Quirk = "BareRow"
	// ExtraKeys adds keys to every row, as newer firmware does.
	ExtraKeys Quirk = "ExtraKeys"
	// SilentCreate answers mkhost with an empty body.
	SilentCreate Quirk = "SilentCreate"
	// NoNodesKey leaves "nodes" out for a host with no ports.
	NoNodesKey Quirk = "NoNodesKey"
	// IOGroupsByName leaves "id" out of the rows of lshostiogrp.
	IOGroupsByName Quirk = "IOGroupsByName"
	// NoRecoveryGroup leaves I/O group 4 out of lsiogrp.
	NoRecoveryGroup Quirk = "NoRecoveryGroup"

	// RisingIDs hands out the next id, not the lowest free one.
	RisingIDs Quirk = "RisingIDs"
	// NamesIgnoreCase makes names that differ only in case the same name.
	NamesIgnoreCase Quirk = "NamesIgnoreCase"
	// AcceptsOwnPort lets a host be given a port that it has.
	AcceptsOwnPort Quirk = "AcceptsOwnPort"
	// NoPortLimits lifts the limits of 32 WWPNs and 4 IQNs for each host.
	NoPortLimits Quirk = "NoPortLimits"
	// RemovesMappedPorts lets rmhostport work on a mapped host without force.
	RemovesMappedPorts Quirk = "RemovesMappedPorts"
	// RemovesMappedHosts lets rmhost drop a host's mappings without force.
	RemovesMappedHosts Quirk = "RemovesMappedHosts"
	// HostGoesWithLastPort removes a host that has lost all its ports.
	HostGoesWithLastPort Quirk = "HostGoesWithLastPort"
	// FixedProtocol makes chhost refuse the option "protocol".
	FixedProtocol Quirk = "FixedProtocol"
	// ChangesProtocolWithPorts lets chhost change the protocol of a host with ports.
	ChangesProtocolWithPorts Quirk = "ChangesProtocolWithPorts"
	// EarlyProtocolNames accepts the protocol names of 8.7 on earlier firmware.
	EarlyProtocolNames Quirk = "EarlyProtocolNames"

	// NoIPLoginList leaves out the command lshostiplogin.
	NoIPLoginList Quirk = "NoIPLoginList"
	// NoNVMe is a model without NVMe.
	NoNVMe Quirk = "NoNVMe"

	// ProtectionIs8957 reports volume protection with the code that otherwise says "not found".
	ProtectionIs8957 Quirk = "ProtectionIs8957"
	// FormattingBlocksAll keeps a volume offline, and refuses to map or remove it, while it
	// is formatted. Otherwise that blocks only growth.
	FormattingBlocksAll Quirk = "FormattingBlocksAll"
	// NoSizeLimit allows volumes of over 256 TiB.
	NoSizeLimit Quirk = "NoSizeLimit"
	// EmptyListIsNoBody sends an empty list of volumes, pools or mappings as no body.
	EmptyListIsNoBody Quirk = "EmptyListIsNoBody"
)

// Quirks returns every quirk.
func Quirks() []Quirk {
	return []Quirk{
		NoV1Root, OpaqueTokens, ExpiryIs401, SendsRetryAfter, ConcurrentCommands, OutageIs503,
		MalformedIs500, HTMLErrors, CommandErrorIs500, OtherErrorCodes, TakenIQNIs6581, WarnsOnWrites,
		AcceptsFalseFlags, NoWildcards, BareRow, ExtraKeys, SilentCreate, NoNodesKey, IOGroupsByName,
		NoRecoveryGroup, RisingIDs, NamesIgnoreCase, AcceptsOwnPort, NoPortLimits, RemovesMappedPorts,
		RemovesMappedHosts, HostGoesWithLastPort, FixedProtocol, ChangesProtocolWithPorts,
		EarlyProtocolNames, NoIPLoginList, NoNVMe,
		ProtectionIs8957, FormattingBlocksAll, NoSizeLimit, EmptyListIsNoBody,
	}
}

// FirmwareLevels returns one level of each kind that behaves differently.
func FirmwareLevels() []string { return []string{"8.1.3.0", "8.3.1.0", "8.5.0.2", "8.7.0.0"} }
