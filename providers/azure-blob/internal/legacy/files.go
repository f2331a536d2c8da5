package legacy

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Instance is an entry of instances.json: a volume that every Profile gets.
type Instance struct {
	At             Position
	Name           string
	Classification string
	// SecretRef is name/namespace, in that order.
	SecretRef string
	// Capacity is as it was typed; see [Capacity].
	Capacity string
	ReadOnly bool
	Owner    string
	// Misspelt is an unknown key that may be meant for readOnly.
	Misspelt string
}

// Bucket is an entry of the shared ConfigMap: a container and who may use it.
type Bucket struct {
	At         Position
	BucketName string
	PVName     string
	Subfolder  string
	Readers    []string
	Writers    []string
	SPN        string
	// Misspelt is an unknown key that may be meant for subfolder.
	Misspelt string
}

// Instances reads a stream of objects, or a list of them.
func Instances(data []byte) File[Instance] {
	values, fault := topLevel(data)
	if fault != nil {
		return File[Instance]{Faults: []Fault{*fault}}
	}
	var file File[Instance]
	for _, top := range values {
		items := []value{top}
		if top.isList() {
			_, items = top.members()
		}
		for _, item := range items {
			e := Instance{At: item.at, Misspelt: item.misspelling("readonly")}
			fault := item.fill(map[string]field{
				"name": text(&e.Name), "classification": text(&e.Classification), "secretref": text(&e.SecretRef),
				"capacity": numberOrText(&e.Capacity), "readonly": boolean(&e.ReadOnly), "owner": text(&e.Owner),
			})
			file.add(e, fault)
		}
	}
	return file
}

// Buckets reads a list of objects. An empty file and null are an empty list.
func Buckets(data []byte) File[Bucket] {
	values, fault := topLevel(data)
	switch {
	case fault != nil:
	case len(values) > 0 && !values[0].isList() && !values[0].isNull():
		fault = values[0].wrongType("the file", "a list of entries")
	case len(values) > 1:
		fault = &Fault{At: values[1].at, Message: "text follows the end of the list"}
	}
	if fault != nil {
		return File[Bucket]{Faults: []Fault{*fault}}
	}
	var file File[Bucket]
	if len(values) == 0 || values[0].isNull() {
		return file
	}
	_, items := values[0].members()
	for _, item := range items {
		if item.isNull() {
			continue
		}
		e := Bucket{At: item.at, Misspelt: item.misspelling("subfolder")}
		fault := item.fill(map[string]field{
			"bucketname": text(&e.BucketName), "pvname": text(&e.PVName), "subfolder": text(&e.Subfolder),
			"readers": names(&e.Readers), "writers": names(&e.Writers), "spn": text(&e.SPN),
		})
		file.add(e, fault)
	}
	return file
}

func (f *File[Entry]) add(entry Entry, fault *Fault) {
	if fault != nil {
		f.Faults = append(f.Faults, *fault)
		return
	}
	f.Entries = append(f.Entries, entry)
}

func numberOrText(into *string) field {
	return func(key string, v value) *Fault {
		if first := v.raw[0]; first == '-' || first >= '0' && first <= '9' {
			*into = string(v.raw)
			return nil
		}
		if text(into)(key, v) != nil {
			return v.wrongType(key, "a number of terabytes")
		}
		return nil
	}
}

var capacityForm = regexp.MustCompile(`^(\d{1,6}(?:\.\d{1,3})?) ?(?:([MGTP])(i?)B?)?$`)

// Capacity reads a size above zero. A bare number is in terabytes, and "10Ti"
// is the older files' way to write 10.
func Capacity(typed string) (resource.Quantity, bool) {
	match := capacityForm.FindStringSubmatch(strings.TrimSpace(typed))
	if match == nil {
		return resource.Quantity{}, false
	}
	unit := match[2] + match[3]
	if unit == "" || unit == "Ti" {
		unit = "T"
	}
	parsed, err := resource.ParseQuantity(match[1] + unit)
	if err != nil || parsed.Sign() <= 0 || parsed.Cmp(resource.MustParse("1E")) > 0 {
		return resource.Quantity{}, false
	}
	return *resource.NewQuantity(parsed.Value(), parsed.Format), true
}
