package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// dist writes an archive for each platform, one of the chart, and SHA256SUMS.
func (c checkout) dist(report io.Writer, dir string, platforms []platform) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	add := func(name string, members []member) error {
		file, sum := filepath.Join(dir, name), sha256.New()
		if err := writeArchive(file, members); err != nil {
			return err
		}
		if err := copyFile(sum, file); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sum.Sum(nil), name)
		fmt.Fprintln(report, file)
		return nil
	}

	for _, target := range platforms {
		programs, err := c.build(target)
		if err != nil {
			return err
		}
		folder := fmt.Sprintf("orlop_%s_%s", c.version, target)
		members := []member{{name: folder + "/LICENSE", mode: 0o644, source: filepath.Join(c.root, "LICENSE")}}
		if err := add(folder+".tar.gz", append(members, programsIn(folder, programs)...)); err != nil {
			return err
		}
	}
	chart, err := c.chart()
	if err != nil {
		return err
	}
	if err := add("orlop_"+c.version+"_chart.tgz", chart); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

func programsIn(folder string, programs []string) []member {
	var members []member
	for _, program := range programs {
		members = append(members, member{name: folder + "/" + filepath.Base(program), mode: 0o755, source: program})
	}
	return members
}

func (c checkout) chart() ([]member, error) {
	dir := filepath.Join(c.root, "host", "chart")
	var members []member
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			members = append(members, member{name: "orlop/" + name, mode: 0o644, source: filepath.Join(dir, name)})
		}
		return err
	})
	return members, err
}
