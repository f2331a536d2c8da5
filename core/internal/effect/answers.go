package effect

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/provider"
)

// The checks edit a copy of an answer, since a linked provider may still use the original.

func checkDescription(_ *call, _ provider.DescribeRequest, resp *provider.Description) error {
	if problems := validation.IsDNS1123Label(resp.Name); len(problems) > 0 {
		return provider.Errorf(provider.CodeInvalid, "it calls itself %q: %s", resp.Name, problems[0])
	}
	return nil
}

func checkBackendID(c *call, _ provider.CheckBackendRequest, resp *provider.CheckBackendResponse) error {
	if resp.ID == "" {
		return c.faultf("gave no id for the backend")
	}
	return nil
}

func checkVolumeResults(c *call, req provider.EnsureVolumesRequest, resp *provider.EnsureVolumesResponse) error {
	if len(resp.Results) != len(req.Volumes) {
		return c.faultf("gave %d results for %d volumes", len(resp.Results), len(req.Volumes))
	}
	resp.Results = mapped(resp.Results, c.checkVolumeResult)
	return nil
}

func checkHostPlan(c *call, req provider.PlanHostRequest, plan *provider.PlanHostResponse) error {
	for _, wait := range []**provider.Notice{&plan.Wait, &plan.WaitToUndefine} {
		if *wait != nil {
			*wait = new(c.cleanNotice(**wait))
		}
	}
	plan.Warnings = mapped(plan.Warnings, c.cleanNotice)
	plan.Arrays = mapped(plan.Arrays, func(array provider.PlannedArray) provider.PlannedArray {
		array.Err = c.cleanResult(array.Err)
		return array
	})
	inputs := provider.NewReader(req.Inputs)
	for _, need := range plan.Needs {
		inputs.Read(need)
	}
	switch host := plan.Host; {
	case inputs.Pending() || plan.Wait != nil || plan.Unmanaged:
	case len(plan.Arrays) != len(req.Secrets):
		return c.faultf("answered %d Secrets with %d arrays", len(req.Secrets), len(plan.Arrays))
	case len(req.Secrets) > 0 && (host.Name == "" || len(host.Ports) == 0 || known(host.Connectivity) == ""):
		return c.faultf("planned a host without a name, a port or a known connectivity")
	}
	return nil
}

func checkArrayID(c *call, _ provider.InspectArrayRequest, resp *provider.InspectArrayResponse) error {
	if resp.ID == "" {
		return c.faultf("identified an array without an id")
	}
	return nil
}

func checkFoundHost(c *call, _ provider.InspectHostRequest, resp *provider.InspectHostResponse) error {
	resp.Changes = mapped(resp.Changes, c.redact)
	if resp.Found == nil {
		return nil
	}
	if resp.Found = new(*resp.Found); resp.Found.Name == "" {
		return c.faultf("found a host without a name")
	}
	resp.Found.Connectivity = known(resp.Found.Connectivity)
	return nil
}

func checkDefinedHost(c *call, _ provider.DefineHostRequest, resp *provider.DefineHostResponse) error {
	resp.Pending, resp.Host.Connectivity = c.redact(resp.Pending), known(resp.Host.Connectivity)
	return nil
}

// known drops a transport that an ArrayHost's status would be refused for.
func known(transport provider.Connectivity) provider.Connectivity {
	switch transport {
	case provider.ConnectivityISCSI, provider.ConnectivityFC, provider.ConnectivityNVMeFC:
		return transport
	}
	return ""
}

func checkNotices(c *call, _ provider.RenderRequest, resp *provider.RenderResponse) error {
	resp.Problems, resp.Warnings = mapped(resp.Problems, c.cleanNotice), mapped(resp.Warnings, c.cleanNotice)
	return nil
}

var camelCase = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,63}$`)

// cleanNotice corrects a reason or message for which the API server would refuse the whole status.
func (c *call) cleanNotice(notice provider.Notice) provider.Notice {
	if !camelCase.MatchString(notice.Reason) {
		notice.Reason = string(provider.CodeInvalid)
	}
	notice.Message = c.redact(notice.Message)
	return notice
}

// checkListing refuses a listing with files that were not asked for, since callers delete what is listed.
func checkListing(c *call, req provider.ListFilesRequest, resp *provider.ListFilesResponse) error {
	for _, file := range resp.Files {
		if !strings.HasPrefix(file.Key, req.Prefix) {
			return c.faultf("listed %q under %q", file.Key, req.Prefix)
		}
	}
	return nil
}

func checkWholeFile(data *upload) error {
	if !data.complete() {
		return data.faultf("stored a file without reading it to its end")
	}
	return nil
}

func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}
