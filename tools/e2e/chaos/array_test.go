package chaos_test

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
)

const (
	hostPrefix = "k8s"
	ibmDriver  = "block.csi.ibm.com"
)

// disk is a volume on the array, under the model's name for it.
type disk struct {
	name    string
	deleted bool
}

// diskName finds the Share and the tenant in the name of a volume on the array.
var diskName = regexp.MustCompile(`^orlop_[^_]+_([^_]+)_([^.]+)\..*`)

func (s *site) startArray() {
	s.array = arraysim.New(s.t, arraysim.Options{ID: "00000204C0FFEE00", Limits: arraysim.Fast()})
	s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		request := proxy.Request{Method: call.Command, Path: call.Object, Write: call.IsWrite()}
		effect := s.arrayFaults.On(request)
		fault := arraysim.Fault{
			Delay: effect.Delay, Status: effect.Status, Drop: effect.Drop, AfterRun: effect.AfterRun, Then: effect.Then,
		}
		if request.Write {
			s.model.WroteToBackend(request.String())
			fault.Then = func() {
				s.trace.Print("  saw array command: ", call)
				if s.readArray(); effect.Then != nil {
					effect.Then()
				}
			}
		}
		return fault
	})
	s.changePassword()
	s.publishPassword()
}

func (s *site) changePassword() {
	password := rand.Text()
	s.secrets = append(s.secrets, password)
	s.array.SetPassword(password)
	s.array.ExpireTokens()
}

func (s *site) publishPassword() {
	secret := s.array.Secret()
	s.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: array},
  stringData: {username: %q, password: %q, management_address: %q}}`,
		orlopNamespace, secret["username"], secret["password"], secret["management_address"])
}

// readArray shows the model the array's hosts and volumes.
func (s *site) readArray() {
	s.arrayMu.Lock()
	defer s.arrayMu.Unlock()
	hosts := map[string][]string{}
	for _, host := range s.array.Hosts() {
		hosts[strings.TrimPrefix(host.Name, hostPrefix+"_")] = host.Ports()
	}
	s.model.SawHosts(hosts)

	var disks []model.Disk
	exists := map[string]bool{}
	for _, volume := range s.array.Volumes() {
		name := diskName.ReplaceAllString(volume.Name, "$1-$2")
		disks = append(disks, model.Disk{Name: name, GiB: int(volume.Bytes >> 30)})
		s.disks[volume.UID], exists[volume.UID] = disk{name: name}, true
	}
	s.model.SawDisks(disks)
	for uid, known := range s.disks {
		if !exists[uid] && !known.deleted {
			s.disks[uid] = disk{name: known.name, deleted: true}
			s.model.VolumeDeleted(known.name)
		}
	}
}

// diskOf returns the name of the volume that IBM's driver would mount for a handle.
func (s *site) diskOf(handle string) string {
	s.readArray() // A listing can tell Orlop of a volume before the command that made it has been answered.
	s.arrayMu.Lock()
	defer s.arrayMu.Unlock()
	_, uid, _ := strings.Cut(handle, ";")
	return cmp.Or(s.disks[uid].name, handle)
}

// diskUIDs returns the UIDs of the array's volumes by name.
func (s *site) diskUIDs() map[string][]string {
	s.arrayMu.Lock()
	defer s.arrayMu.Unlock()
	uids := map[string][]string{}
	for uid, known := range s.disks {
		if !known.deleted {
			uids[known.name] = append(uids[known.name], uid)
		}
	}
	return uids
}
