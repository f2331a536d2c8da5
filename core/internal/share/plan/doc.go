// Package plan decides what a Share leads to. It is the only place that does:
// the controller carries its steps out, and the previews print them.
//
// [Gather] plans the PV and the claim of one tenant in one Share. The planning is pure: it takes
// [Facts], and gives steps or, if facts are missing, a list of them. Gather fetches those from a
// [Reader] and plans again. [Simulate] also applies the steps to the facts, until none is left.
//
// These plan for a whole Share:
//   - [Terms.Removal] and [Terms.Risk]: what the brake must review
//   - [Tally]: its status
//   - [Cleanup] and [Recheck]: what happens to its data when it is deleted
//   - [Share.PlanFinalizer]: the finalizer on the claim that it shares
//
// For self-service, [Offer] plans the Share of a VolumeOffer, and [ReplyTo] the status of a VolumeRequest.
package plan
