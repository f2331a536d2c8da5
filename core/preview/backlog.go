package preview

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
)

// backlog holds the work that the host has pending, or cannot do, even without the files. A plan
// of files leaves that work out. A key without a tenant stands for a Share's clean-up.
type backlog map[plan.Key]string

// backlogOf surveys the cluster without the files. It does so only for Shares that have work and are not in the files.
func (s *session) backlogOf(ctx context.Context, surveyed []*survey.Share, now time.Time) (backlog, error) {
	busy := sets.New[string]()
	for _, share := range surveyed {
		if !s.covers(share.Object) && len(workOf(share)) > 0 {
			busy.Insert(share.Object.Name)
		}
	}
	if len(busy) == 0 {
		return nil, nil
	}
	without := *s
	without.world = s.world.withoutFiles()
	before, err := without.survey(ctx, busy.Has, now)
	all := backlog{}
	for _, share := range before {
		maps.Copy(all, workOf(share))
	}
	return all, err
}

func workOf(share *survey.Share) backlog {
	all := backlog{}
	for _, grant := range share.Grants {
		if work := grantWork(grant); work != "" {
			all[plan.Key{Share: share.Object.Name, Tenant: grant.Tenant}] = work
		}
	}
	if work := describe(share.Cleanup); work != "" {
		all[plan.Key{Share: share.Object.Name}] = work
	}
	return all
}

// hasGrant reports whether the files add nothing to a grant's work.
func (b backlog) hasGrant(grant *survey.Grant) bool {
	work := grantWork(grant)
	return work == "" || work == b[plan.Key{Share: grant.Share.Object.Name, Tenant: grant.Tenant}]
}

// hasCleanup reports whether the files add nothing to what a deleted Share deletes.
func (b backlog) hasCleanup(share *survey.Share) bool {
	work := describe(share.Cleanup)
	return work == "" || work == b[plan.Key{Share: share.Object.Name}]
}

func grantWork(grant *survey.Grant) string {
	if problem := grant.End.Problem; problem != nil {
		return describe(grant.Steps) + problem.Reason
	}
	return describe(grant.Steps)
}

func describe(steps []plan.Step) string {
	var lines []byte
	for _, step := range steps {
		for _, change := range plan.Changes([]plan.Step{step}) {
			lines = fmt.Appendln(lines, change.Action, change.Kind, change.Name)
		}
	}
	return string(lines)
}
