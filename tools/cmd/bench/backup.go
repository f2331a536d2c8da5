package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	objectBytes = 20_000
	// pageSize is kubectl's.
	pageSize = 500
)

// vault is a site with a store on disk.
type vault struct {
	*site
	dir string
	// config and http are for the bare requests. Like Orlop's, they have its
	// rights, and neither a rate limit nor compression.
	config *rest.Config
	http   *http.Client
}

// newVault starts the site's host, and gives it the store "vault".
func newVault(site *site) *vault {
	s, t := &vault{site: site, dir: testbed.TempDir(site.t)}, site.t
	s.host = s.StartHost(e2e.HostOptions{Controllers: "backend,backup,restore,schedule"})
	var err error
	s.config, err = clientcmd.BuildConfigFromFlags("", s.KubeconfigAs(e2e.DefaultNamespace, "orlop", nil))
	require.NoError(t, err)
	s.config.QPS, s.config.DisableCompression = -1, true
	s.http, err = rest.HTTPClientFor(s.config)
	require.NoError(t, err)
	s.addFolderStore("vault", s.dir)
	return s
}

func (s *vault) addFolderStore(name, dir string) client.Object {
	backend := s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %s},
  spec: {provider: bucket, config: {url: "file://%s"}}}`, name, dir))[0]
	s.WaitReady(backend)
	return backend
}

// send makes a request about a namespace's ConfigMaps, and returns the start of the answer.
func (s *vault) send(ctx context.Context, method, namespace, query, body string) (string, error) {
	url := s.config.Host + "/api/v1/namespaces/" + namespace + "/configmaps?" + query
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPost {
		// A restore spares the server the echo too.
		request.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	}
	response, err := s.http.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	head, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		return "", cmp.Or(err, fmt.Errorf("%s %s: %s", method, url, head))
	}
	_, err = io.Copy(io.Discard, response.Body)
	return string(head), err
}

// fill creates ConfigMaps of random text, and returns how long the requests took.
func (s *vault) fill(namespace string, count int) time.Duration {
	s.Namespace(namespace, nil)
	// A text comes again only far outside gzip's window.
	texts := make([]string, 256)
	for i := range texts {
		var text strings.Builder
		for text.Len() < objectBytes {
			text.WriteString(rand.Text())
		}
		texts[i] = text.String()[:objectBytes]
	}
	start := time.Now()
	each(s.t, count, func(ctx context.Context, i int) error {
		_, err := s.send(ctx, http.MethodPost, namespace, "",
			fmt.Sprintf(`{"metadata":{"name":"item-%06d"},"data":{"text":"%s"}}`, i, texts[i%len(texts)]))
		return err
	})
	return time.Since(start)
}

// list pages through the objects with client-go's client for any kind.
func (s *vault) list(namespace string, count int) time.Duration {
	configMaps := dynamic.NewForConfigOrDie(s.config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).
		Namespace(namespace)
	start, seen := time.Now(), 0
	for token, more := "", true; more; more = token != "" {
		page, err := configMaps.List(context.Background(), metav1.ListOptions{Limit: pageSize, Continue: token})
		require.NoError(s.t, err)
		token, seen = page.GetContinue(), seen+len(page.Items)
	}
	require.Equal(s.t, count, seen)
	return time.Since(start)
}

// drain is list, but throws the bytes away unread.
func (s *vault) drain(namespace string) time.Duration {
	start := time.Now()
	for token, more := "", true; more; {
		head, err := s.send(context.Background(), http.MethodGet, namespace,
			fmt.Sprintf("limit=%d&continue=%s", pageSize, token), "")
		require.NoError(s.t, err)
		_, token, more = strings.Cut(head, `"continue":"`)
		token, _, _ = strings.Cut(token, `"`)
	}
	return time.Since(start)
}

// runs are the readings of one kind of job. CPU and memory are the host's and its plugin's.
type runs struct{ seconds, cpuSeconds, peakMiB samples }

type roundTrips struct{ backups, restores runs }

// run has a fresh host serve a Backup or Restore, from its creation to its end.
func (s *vault) run(kind client.ObjectList, object client.Object, status *v1alpha1.RunStatus, into *runs) {
	s.host.Restart()
	s.host.WaitIdle()
	// Polling would take CPU from what is measured.
	changes, err := s.Client.Watch(context.Background(), kind, e2e.FromCache())
	require.NoError(s.t, err)
	defer changes.Stop()
	cpuBefore, _ := s.usage()
	start := time.Now()
	for s.Create(object); !status.Phase.Final(); s.Get(object) {
		select {
		case _, open := <-changes.ResultChan():
			require.True(s.t, open, "the watch has ended")
		case <-time.After(testbed.Patience):
			require.FailNow(s.t, "no progress", "%+v", status)
		}
	}
	into.seconds.add(time.Since(start))
	require.Equal(s.t, v1alpha1.PhaseCompleted, status.Phase, "%s %v", status.FailureReason, status.Problems)
	cpu, peak := s.usage()
	into.cpuSeconds, into.peakMiB = append(into.cpuSeconds, cpu-cpuBefore), append(into.peakMiB, peak)
}

func (s *vault) usage() (cpuSeconds, peakMiB float64) {
	for _, pid := range []int{s.host.Process.PID(), s.host.PluginPID(s.provider)} {
		process, err := procfs.NewProc(pid)
		require.NoError(s.t, err)
		stat, err := process.Stat()
		require.NoError(s.t, err)
		status, err := process.NewStatus()
		require.NoError(s.t, err)
		cpuSeconds, peakMiB = cpuSeconds+stat.CPUTime(), peakMiB+float64(status.VmHWM)/mebibyte
	}
	return cpuSeconds, peakMiB
}

// backUpAndRestore saves a namespace of count ConfigMaps in a store, and restores it as a copy.
func (s *vault) backUpAndRestore(namespace, store string, count int, into *roundTrips) {
	name := namespace + "-" + store
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named(name)}
	backup.Spec.Backend, backup.Spec.IncludeNamespaces = store, []string{namespace}
	s.run(&v1alpha1.BackupList{}, backup, &backup.Status.RunStatus, &into.backups)
	require.EqualValues(s.t, count+1, backup.Status.Progress.ItemsBackedUp, "the ConfigMaps and their Namespace")

	restore := &v1alpha1.Restore{ObjectMeta: e2e.Named(name)}
	restore.Spec.BackupName, restore.Spec.NamespaceMapping = name, map[string]string{namespace: name}
	s.run(&v1alpha1.RestoreList{}, restore, &restore.Status.RunStatus, &into.restores)
	require.EqualValues(s.t, count+1, restore.Status.Progress.ItemsRestored)
}

func (b *bench) backup(t testbed.T) {
	few, many := b.size(2000), b.size(20_000)
	var created, listed, drained samples
	var small, large roundTrips
	for range b.rounds {
		fresh(t, func(t testbed.T) {
			s := newVault(newSite(t, "bucket", false))
			s.fill("small", few)
			s.backUpAndRestore("small", "vault", few, &small)
			before := s.fill("large", many)
			drained.add(s.drain("large"))
			listed.add(s.list("large", many))
			s.backUpAndRestore("large", "vault", many, &large)
			// The server slows as it fills, so the bare requests go on both sides of the restore.
			created.add((before + s.fill("again", many)) / 2)
		})
	}
	memory := func(job string, small, large runs) {
		b.report.add("Peak memory of a "+job+" of ten times the objects",
			large.peakMiB.median()/small.peakMiB.median(), 1.25, "x",
			map[string]samples{fmt.Sprint(few, ", MiB"): small.peakMiB, fmt.Sprint(many, ", MiB"): large.peakMiB})
	}
	memory("backup", small.backups, large.backups)
	memory("restore", small.restores, large.restores)
	b.report.add(fmt.Sprintf("Backup of %d objects of 20 KB, against listing them", many),
		large.backups.seconds.median()/listed.median(), 1.5, "x",
		map[string]samples{
			"backup, s": large.backups.seconds, "backup, CPU s": large.backups.cpuSeconds, "list, s": listed,
			"list without decoding, s": drained,
		})
	b.report.add("Restore of those objects, against creating them",
		large.restores.seconds.median()/created.median(), 1.3, "x",
		map[string]samples{
			"restore, s": large.restores.seconds, "restore, CPU s": large.restores.cpuSeconds, "create, s": created,
		})
}
