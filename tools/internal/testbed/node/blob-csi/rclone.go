//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"github.com/orlop-storage/orlop/tools/internal/testbed/node/staging"
)

// mount returns when dir is mounted. rclone runs on until it is unmounted.
func (n *nodeService) mount(ctx context.Context, v volume, dir string) error {
	// blobfuse refuses a wrong key or a missing container at once. rclone would mount them.
	if output, err := n.command(v, "lsd", remote(v.container)).CombinedOutput(); err != nil {
		return fmt.Errorf("list the container %s: %w: %s", v.container, err, output)
	}
	cache, err := os.MkdirTemp("", "rclone-")
	if err != nil {
		return err
	}
	// With minimal, a file that is written from its start is uploaded before close returns,
	// and any other just after. Other mounts see it at once.
	mode, delay := "minimal", "0"
	if v.seeks {
		// blobfuse allows writes out of order on every mount. Without a delay, rclone loses writes to a
		// file that is opened again during its upload.
		mode, delay = "writes", "500ms"
		n.caches.Store(dir, cache)
	}
	cmd := n.command(v, "mount", remote(path.Join(v.container, v.folder)), dir,
		"--read-only="+strconv.FormatBool(v.readOnly), "--allow-other="+strconv.FormatBool(v.allowOther), "--umask=0",
		"--vfs-cache-mode="+mode, "--vfs-write-back="+delay, "--cache-dir="+cache,
		"--dir-cache-time=0", "--attr-timeout=0")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It has logged why.
		_ = os.RemoveAll(cache)
		close(ended)
	}()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ended:
			return fmt.Errorf("rclone mount: %s", cmd.ProcessState)
		case <-ctx.Done():
			_ = cmd.Process.Kill() // It fails only if rclone has ended.
			return ctx.Err()
		case <-tick:
			if mounted, err := staging.IsMounted(dir); mounted || err != nil {
				return err
			}
		}
	}
}

// NodeUnstageVolume waits for delayed uploads, which rclone would drop.
func (n *nodeService) NodeUnstageVolume(
	ctx context.Context, req *csi.NodeUnstageVolumeRequest,
) (*csi.NodeUnstageVolumeResponse, error) {
	if cache, delays := n.caches.Load(req.StagingTargetPath); delays {
		records := filepath.Join(cache.(string), "vfsMeta")
		for tick := time.Tick(100 * time.Millisecond); ; <-tick {
			if exec.CommandContext(ctx, "grep", "-rq", `"Dirty": true`, records).Run() != nil {
				break
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return n.Service.NodeUnstageVolume(ctx, req)
}

func remote(place string) string { return ":azureblob:" + place }

func (n *nodeService) command(v volume, args ...string) *exec.Cmd {
	cmd := exec.Command(n.rclone, append(args, "--config=", "--retries=1", "--azureblob-no-check-container")...)
	cmd.Env = append(os.Environ(),
		"RCLONE_AZUREBLOB_ENDPOINT="+n.azurite+"/"+v.account,
		"RCLONE_AZUREBLOB_ACCOUNT="+v.account, "RCLONE_AZUREBLOB_KEY="+v.key)
	return cmd
}
