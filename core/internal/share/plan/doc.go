// Package plan decides what a Share leads to. It is the only place that does:
// the controller carries its steps out, and the previews print them.
//
// [Grant] plans one tenant's part in one Share. It is pure. It takes [Facts], and
// returns steps or, if a fact is missing, what it needs. [Gather] supplies those
// from a [Reader], and [Simulate] follows the steps to their end on paper.
//
// What concerns all of a Share's grants is planned by [Terms.Removal],
// [Terms.Risk], [Tally], [Cleanup] and [Recheck]. [Offer] plans the Share of a VolumeOffer, and
// [ReplyTo] the status of a VolumeRequest.
package plan
