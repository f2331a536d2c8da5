package backup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
)

// namedOmissions is how many objects of a kind are named for one cause. The rest are counted.
const namedOmissions = 10

type omission struct{ resource, why string }

// omissions counts the objects that a backup leaves out on purpose.
type omissions map[omission]int

func (o omissions) note(problems *report.Report, object kube.Object, why string) {
	key := omission{object.Resource.ID, why}
	// Each claim is named, since its data goes with it.
	if o[key]++; o[key] <= namedOmissions || key.resource == kube.Claims {
		problems.Warnf(object.String(), "skip", "%s", why)
	}
}

// storageInPod are the sources of a pod's volume that hold lasting data without a claim.
var storageInPod = []string{
	"nfs", "iscsi", "fc", "cephfs", "rbd", "azureFile", "azureDisk", "awsElasticBlockStore", "gcePersistentDisk",
}

// hasUnsavedData reports whether a pod has a volume that is no claim, and whose data someone may count on:
// it lasts, or Velero's annotation asks for it.
func hasUnsavedData(pod kube.Object) bool {
	asked := strings.Split(strings.ReplaceAll(pod.Annotation("backup.velero.io/backup-volumes"), " ", ""), ",")
	return slices.ContainsFunc(gjson.Get(pod.JSON, "spec.volumes").Array(), func(volume gjson.Result) bool {
		has := func(source string) bool { return volume.Get(source).Exists() }
		isClaim := has("persistentVolumeClaim") || has("ephemeral")
		return !isClaim && (slices.Contains(asked, volume.Get("name").Str) || slices.ContainsFunc(storageInPod, has))
	})
}

func (o omissions) summarize(problems *report.Report) {
	for key, count := range o {
		if count > namedOmissions && key.resource != kube.Claims {
			rest := fmt.Sprintf("each of %d more %s", count-namedOmissions, key.resource)
			problems.Warnf(rest, "skip", "%s", key.why)
		}
	}
}
