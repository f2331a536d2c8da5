package restic

import (
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testJournal = journalPrefix + "0123456789ab"

// shell runs scripts on a folder, with a few lines of shell in restic's place. The node tests run the real one.
type shell struct {
	t           *testing.T
	bin, volume string
}

func newShell(t *testing.T, restic string) shell {
	t.Parallel()
	s := shell{t: t, bin: t.TempDir(), volume: t.TempDir()}
	// A file that is read by the shell, and not executed, cannot be busy.
	require.NoError(t, os.WriteFile(filepath.Join(s.bin, "stub"), []byte(restic), 0o600))
	return s
}

func (s shell) write(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.volume, name), []byte(text), 0o600))
}

func (s shell) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.volume, name))
	require.NoError(s.t, err)
	return string(text)
}

func (s shell) run(script Script) (output Output, exitCode int) {
	command := script.Command()
	command[4] = `restic() { exec sh "$STUB" "$@"; }` + "\n" + command[4]
	cmd := exec.CommandContext(s.t.Context(), command[0], command[1:]...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "STUB=" + filepath.Join(s.bin, "stub"), "TMPDIR=" + s.t.TempDir(),
		"ORLOP_VOLUME=" + s.volume, "RESTIC_PASSWORD=AGE-SECRET",
	}
	// A pipe would stay open until the script's watcher has ended too.
	log, err := os.OpenFile(filepath.Join(s.t.TempDir(), "log"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	_ = cmd.Run() // The exit code says how it went.
	output, err = Read(io.NewSectionReader(log, 0, math.MaxInt64), nil, nil)
	require.NoError(s.t, err)
	return output, cmd.ProcessState.ExitCode()
}

// plans is a restic whose dry run would write those of some files that the volume lacks.
func plans(names ...string) string {
	return `case $* in *--dry-run*) for name in ` + strings.Join(names, " ") + `; do
	[ -e "$ORLOP_VOLUME/$name" ] ||
		echo '{"message_type":"verbose_status","action":"restored","item":"/'$name'","size":1}'
done; esac`
}

var fillMissing = Restore{Snapshot: "abc", Journal: strings.TrimPrefix(testJournal, journalPrefix), Cached: true}

func TestThePasswordIsInNoEnvironment(t *testing.T) {
	s := newShell(t, `cd "$ORLOP_VOLUME"; cat "$RESTIC_PASSWORD_FILE" >password
cat /proc/$$/environ /proc/$PPID/environ >seen`)
	output, code := s.run(Backup("uid", false))
	require.Zero(t, code, output)
	assert.Equal(t, "AGE-SECRET\n", s.read("password"))
	assert.Equal(t, 2, strings.Count(s.read("seen"), "ORLOP_VOLUME="))
	assert.NotContains(t, s.read("seen"), "AGE-SECRET")
}

func TestASlowComparisonIsNotTakenForAHang(t *testing.T) {
	s := newShell(t, plans("a")+"; sleep 3")
	output, code := s.run(Restore{Snapshot: "abc", Overwrite: true}.ReadBack())
	require.Zero(t, code, output)
	assert.Positive(t, output.Activity())
	assert.True(t, output.Differs)
}

func TestAHungComparisonShowsNoActivity(t *testing.T) {
	output, code := newShell(t, "sleep 3").run(Restore{Snapshot: "abc", Overwrite: true}.ReadBack())
	require.Zero(t, code, output)
	assert.Zero(t, output.Activity())
}

func TestAResumedRestoreRemovesOnlyWhatItsJournalLists(t *testing.T) {
	s := newShell(t, plans("half", "report", "reports"))
	s.write("half", "par")
	s.write("report", "the tenant's")
	s.write(testJournal, "/half\n/report") // It was cut off within /reports.
	for range 2 {
		output, code := s.run(fillMissing.Script())
		require.Zero(t, code, output)
		assert.True(t, output.Resumed)
		assert.NoFileExists(t, filepath.Join(s.volume, "half"))
		assert.Equal(t, "the tenant's", s.read("report"))
	}

	output, _ := s.run(fillMissing.ReadBack())
	assert.True(t, output.Differs)
	s.write("half", "whole")
	s.write("reports", "whole")
	output, _ = s.run(fillMissing.ReadBack())
	assert.False(t, output.Differs, "a file that two tries have listed is one file")
	assert.NoFileExists(t, filepath.Join(s.volume, testJournal))
}

func TestARepeatedRestoreKeepsWhatPodsHaveWrittenSinceItEnded(t *testing.T) {
	s := newShell(t, plans("report"))
	output, code := s.run(fillMissing.Script())
	require.Zero(t, code, output)
	s.write("report", "edited")

	output, code = s.run(fillMissing.Script())
	require.Zero(t, code, output)
	assert.False(t, output.Resumed)
	assert.Equal(t, "edited", s.read("report"))

	again := fillMissing
	again.Rewrite = true
	output, code = s.run(again.Script())
	require.Zero(t, code, output)
	assert.NoFileExists(t, filepath.Join(s.volume, "report"))
}

func TestNoRestoreKeepsWhatAnOverwriteLeftHalfWritten(t *testing.T) {
	s := newShell(t, `[ "$1" != ls ] || echo '{"struct_type":"node"}'
[ "$1" != restore ] || [ -e "$ORLOP_VOLUME/half" ] || { echo par >"$ORLOP_VOLUME/half"; exit 1; }`)
	overwrite := Restore{Snapshot: "abc", Overwrite: true, Journal: "ba9876543210", Paths: []string{"half"}}
	_, code := s.run(overwrite.Script())
	require.Equal(t, 1, code)

	for _, script := range []Script{fillMissing.Script(), Probe()} {
		output, code := s.run(script)
		assert.Equal(t, ExitRefused, code)
		assert.Contains(t, output.LastError, "restore with Overwrite")
	}

	output, code := s.run(overwrite.Script())
	require.Zero(t, code, output)
	output, code = s.run(fillMissing.Script())
	assert.Zero(t, code, output)
}

func TestALinkInTheJournalsPlaceIsRefused(t *testing.T) {
	s := newShell(t, plans("a"))
	s.write("other", "/other\n")
	require.NoError(t, os.Symlink("other", filepath.Join(s.volume, testJournal)))
	output, code := s.run(fillMissing.Script())
	assert.Equal(t, ExitRefused, code)
	assert.Contains(t, output.LastError, "is not a plain file")
	assert.Equal(t, "/other\n", s.read("other"))
}

func TestOnlyWhatAVolumeCannotKeepIsForgiven(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]int{
		"lchown /data/a: operation not permitted":     0,
		"symlink b /data/a: function not implemented": 0,
		"open /data/lchown: operation not permitted":  1,
		"write /data/a: no space left on device":      1,
	} {
		t.Run(message, func(t *testing.T) {
			s := newShell(t, `cat >&2 <<END
{"message_type":"error","error":{"message":"`+message+`"},"during":"restore","item":"/a"}
{"message_type":"exit_error","code":1,"message":"Fatal: There were 1 errors"}
END
exit 1`)
			output, code := s.run(Restore{Snapshot: "abc", Overwrite: true}.Script())
			assert.Equal(t, want, code)
			assert.Equal(t, []FileError{{"a", message}}, output.Errors)
		})
	}
}
